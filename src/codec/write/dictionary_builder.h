// Decides whether a segment gets a dictionary, and builds it.
#pragma once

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
  Buffer stored;
  // One for each row that is neither NULL nor opaque. Empty where the column's own codes serve.
  std::vector<uint32_t> codes;
  std::vector<uint64_t> prefixes;  // For strings, each entry's byte_prefix().
};

// What a row takes with no dictionary. It is asked only if the answer matters, since it costs a trial.
using BytesPerRow = std::function<double()>;

std::optional<Dictionary> build_dictionary(const Column& column, const EncodeOptions& options,
                                           const BytesPerRow& bytes_per_row);

}  // namespace colonnade::codec
