// The visible rows of one block of a TID bitmap.
#pragma once

#include <span>

#include "access/table_scan.h"

namespace colonnade::access {

class BitmapBlock {
 public:
  // `offsets` must last until the next start.
  void start(BlockNumber block, std::span<const OffsetNumber> offsets);
  // With all of the block's rows.
  void start_lossy(TableScan& scan, BlockNumber block);

  bool store_next(TableScan& scan, TupleTableSlot* slot);

 private:
  bool fetch_next(TableScan& scan, TupleTableSlot* slot);

  storage::RowNumber first_row_{};
  std::span<const OffsetNumber> offsets_;  // Those still to be fetched.
  bool is_walked_ = false;                 // The scan's cursor has the rows instead.
};

// Drops the scan's pins, and lets its slot drop its own when it is next cleared.
void release_bitmap_pins(TableScan& scan);

}  // namespace colonnade::access
