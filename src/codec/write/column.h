#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "codec/value.h"
#include "codec/write/row_array.h"
#include "codec/write/string_pool.h"

namespace colonnade::codec {

// A set of rows, which takes no memory while it is empty.
class RowBitmap {
 public:
  void add(uint32_t row) {
    if (row / kVectorRows >= masks_.size()) masks_.resize(row / kVectorRows + 1);
    masks_[row / kVectorRows].set(row % kVectorRows);
    ++size_;
  }
  bool contains(uint32_t row) const {
    return row / kVectorRows < masks_.size() && masks_[row / kVectorRows].test(row % kVectorRows);
  }
  uint32_t size() const { return size_; }

  // Copies the bits of at most kVectorRows rows, and returns how many are set.
  uint32_t extract(uint32_t first, uint32_t count, RowMask& out) const;
  size_t memory_bytes() const { return masks_.size() * sizeof(RowMask); }

 private:
  std::vector<RowMask> masks_;
  uint32_t size_ = 0;
};

// The scale of a numeric that is kept as bytes: it is opaque, not finite, or has too many digits.
inline constexpr uint8_t kIrregular = UINT8_MAX;

// A column's rows before they are encoded. What a NULL row holds means nothing.
struct Column {
  ValueKind kind = ValueKind::kInteger;
  // Integers, floats and unscaled numerics. An irregular numeric has the number of its string.
  RowArray<int64_t> words;
  RowArray<uint8_t> scales;
  // For bytes, the number of each row's string.
  RowArray<uint32_t> codes;
  StringPool strings;
  RowBitmap nulls;
  RowBitmap opaque;
  // Whether new strings are still compared with the earlier ones.
  bool interning = true;

  // One of the two is empty.
  uint32_t rows() const { return words.size() + codes.size(); }
  // Neither NULL nor opaque.
  uint32_t ordinary_rows() const { return rows() - nulls.size() - opaque.size(); }
  bool holds_strings() const { return codes.size() != 0; }

  // The number for a new row's string.
  uint32_t number_for(std::string_view bytes) {
    if (!interning) return strings.add(bytes);
    const uint32_t number = strings.intern(bytes);
    // Once the table outgrows the cache, it has to pay for itself. The encoder looks again if this was too soon.
    constexpr uint32_t kFreeStrings = 8192;
    if (number >= kFreeStrings && rows() - nulls.size() < number + number / 4) [[unlikely]]
      interning = false;
    return number;
  }
};

}  // namespace colonnade::codec
