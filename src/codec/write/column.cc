#include "codec/write/column.h"
#include "codec/row_masks.h"

namespace colonnade::codec {

uint32_t RowBitmap::extract(uint32_t first, uint32_t count, RowMask& out) const {
  out = {};
  if (first / kVectorRows >= masks_.size()) return 0;
  if (first % kVectorRows == 0 && count == kVectorRows) {
    out = masks_[first / kVectorRows];
  } else {
    for (uint32_t row = 0; row < count; ++row) {
      if (contains(first + row)) out.set(row);
    }
  }
  return count_rows(out);
}

}  // namespace colonnade::codec
