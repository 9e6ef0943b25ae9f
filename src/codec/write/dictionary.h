// Decides whether a segment gets a dictionary, and builds it.
#pragma once

#include <cmath>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "codec/bytes.h"
#include "codec/encode_options.h"
#include "codec/write/column.h"

namespace colonnade::codec {

struct Dictionary {
  EncodingId encoding;
  uint32_t size = 0;
  ByteBuffer stored;
  // One for each row that is neither NULL nor opaque. Empty where the column's own codes serve.
  std::vector<uint32_t> codes;
  // For each entry: its word or its byte_prefix(), and the hash that a bloom filter takes, if one is allowed.
  std::vector<int64_t> keys;
  std::vector<uint64_t> hashes;
};

// What a row takes with no dictionary. It is asked only if the answer matters, since it costs a trial.
using BytesPerRow = std::function<double()>;

// The column has a row that is neither NULL nor opaque.
std::optional<Dictionary> string_dictionary(const Column& column, const EncodeOptions& options,
                                            const BytesPerRow& bytes_per_row);
std::optional<Dictionary> word_dictionary(const Column& column, const EncodeOptions& options,
                                          const BytesPerRow& bytes_per_row);

inline double code_bytes(const Column& column, double entries) {
  return column.rows() * std::ceil(std::log2(entries)) / 8;
}

}  // namespace colonnade::codec
