#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "codec/encode_options.h"
#include "codec/value.h"
#include "codec/write/column.h"

namespace colonnade::codec {

// Collects one column of a row group, and encodes it as a segment that ColumnReader reads.
class ColumnBuilder {
 public:
  ColumnBuilder(ValueKind kind, const EncodeOptions& options) : options_(options) { column_.kind = kind; }

  void append_null();
  void append_word(int64_t word) { column_.words.push_back(word); }
  void append_bytes(std::string_view bytes);
  void append_opaque(std::string_view bytes);

  // The same for many rows. `nulls` is null, or has a byte for each row that is not zero where the row is NULL.
  void append_words(std::span<const int64_t> words, const uint8_t* nulls);
  // Numerics worth unscaled / 10^scale, displayed with `scale` digits.
  void append_scaled(std::span<const int64_t> unscaled, int scale, const uint8_t* nulls);
  void append_strings(std::span<const std::string_view> strings, const uint8_t* nulls);
  // Row i holds dictionary[codes[i]].
  void append_coded(std::span<const std::string_view> dictionary, std::span<const int64_t> codes, const uint8_t* nulls);

  ValueKind kind() const { return column_.kind; }
  uint32_t rows() const { return column_.rows(); }
  // What the rows take. For the bytes of strings, up to as much again may be reserved.
  size_t memory_bytes() const;

  // Appends the segment to `out`. The rows stay, so a failed write can be repeated.
  void encode(std::vector<uint8_t>& out) const;
  // For a part of a segment of documents. Numerics that are all integers are stored as such.
  void finish_part(const EncodeOptions& options, std::vector<uint8_t>& out);
  // Forgets the rows, and keeps the memory for the next row group.
  void clear();

 private:
  void append_numeric(std::string_view bytes);
  void append_irregular_numeric(std::string_view bytes);
  void mark_nulls(uint32_t first, const uint8_t* nulls);

  EncodeOptions options_;
  Column column_;
};

}  // namespace colonnade::codec
