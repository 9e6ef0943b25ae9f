#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "codec/value.h"
#include "codec/write/column.h"

namespace colonnade::codec {

// Rows of one vector.
struct RowRange {
  uint32_t first;
  uint32_t count;  // From 1 to kVectorRows.
};

// Up to a vector of a column's rows, as the encodings take them.
class VectorValues {
 public:
  // Chooses the rows, and loads only which of them are NULL or opaque.
  void select(const Column& column, RowRange range);
  // Loads the words, scales and strings that the column has.
  void load_values();
  // Only the first of those.
  void load_words();
  // Loads dictionary codes as the words, one for each of the rows.
  void load_codes(const uint32_t* codes);

  ValueKind kind() const { return column_->kind; }
  uint32_t rows() const { return range_.count; }
  const RowMask& nulls() const { return nulls_; }
  uint32_t null_count() const { return null_count_; }
  const RowMask& opaque() const { return opaque_; }
  bool has_opaque() const { return has_opaque_; }

  // A NULL row, and for words an irregular numeric, repeats a neighbour, which keeps runs and bounds as they are.
  std::span<const int64_t> words() const { return {words_, rows()}; }
  std::span<const int64_t> scales() const { return {scales_.data(), rows()}; }
  // Empty for NULLs and regular numerics. ByteSource::kSlack bytes after each may be loaded.
  std::span<const std::string_view> strings() const { return {strings_.data(), rows()}; }
  size_t string_bytes() const { return string_bytes_; }

 private:
  void load_decimals();
  void load_strings();

  const Column* column_ = nullptr;
  RowRange range_{};
  RowMask nulls_;
  RowMask opaque_;
  uint32_t null_count_ = 0;
  bool has_opaque_ = false;
  const int64_t* words_ = nullptr;
  size_t string_bytes_ = 0;
  std::array<int64_t, kVectorRows> own_words_;
  std::array<int64_t, kVectorRows> scales_;
  std::array<std::string_view, kVectorRows> strings_;
};

// Gives each row in `gaps` the value of the row before it, or at the start that of the first row with a value.
void fill_gaps(std::span<int64_t> values, const RowMask& gaps);

}  // namespace colonnade::codec
