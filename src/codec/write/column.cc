#include "codec/write/column.h"

#include <bit>

namespace colonnade::codec {

uint32_t RowSet::extract(uint32_t first, uint32_t count, RowMask& out) const {
  out = {};
  if (first / kVectorRows >= masks_.size()) return 0;
  if (first % kVectorRows == 0 && count == kVectorRows) {
    out = masks_[first / kVectorRows];
  } else {
    for (uint32_t row = 0; row < count; ++row) {
      if (contains(first + row)) out.set(row);
    }
  }
  uint32_t set = 0;
  for (const uint64_t word : out.words) set += std::popcount(word);
  return set;
}

uint32_t Column::number_for(std::string_view bytes) {
  if (!interning) return strings.add(bytes);
  const uint32_t number = strings.intern(bytes);
  // Once the table outgrows the cache, it has to pay for itself. The encoder looks again if it was given up too soon.
  constexpr uint32_t kFreeStrings = 8192;
  if (number >= kFreeStrings && rows() - nulls.size() < number + number / 4) [[unlikely]]
    interning = false;
  return number;
}

}  // namespace colonnade::codec
