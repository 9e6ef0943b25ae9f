#include <array>
#include <numeric>

#include "access/bitmap_block.h"
#include "access/pending_inserts.h"
#include "access/row_fetch.h"
#include "access/slot.h"
#include "pg/injection_point.h"

extern "C" {
#include "access/xact.h"
#include "pgstat.h"
}

namespace colonnade::access {
namespace {

constexpr auto kAllOffsets = [] {
  std::array<OffsetNumber, storage::kBlockRows> offsets{};
  std::iota(offsets.begin(), offsets.end(), FirstOffsetNumber);
  return offsets;
}();

bool walk_on(TableScan& scan, TupleTableSlot* slot) {
  const mvcc::CursorRow* row = scan.walk.next();
  if (row != nullptr) store_cursor_row(slot, scan.base.rs_rd, *row, ReadAhead::kNo);
  return row != nullptr;
}

}  // namespace

void BitmapBlock::start(BlockNumber block, std::span<const OffsetNumber> offsets) {
  first_row_ = storage::first_row_of(block);
  offsets_ = offsets;
  is_walked_ = false;
}

void BitmapBlock::start_lossy(TableScan& scan, BlockNumber block) {
  start(block, kAllOffsets);
  // Only a fetch takes the predicate lock of each row.
  if (IsolationIsSerializable()) return;
  pg::fast_path("lossy block");
  const storage::RowRange rows{first_row_, first_row_ + storage::kBlockRows};
  flush_if_read(scan.base.rs_rd, rows, scan.base.rs_snapshot);
  scan.walk.start(rows);
  is_walked_ = true;
}

bool BitmapBlock::fetch_next(TableScan& scan, TupleTableSlot* slot) {
  while (!offsets_.empty()) {
    const storage::RowNumber row = first_row_ + (offsets_.front() - FirstOffsetNumber);
    offsets_ = offsets_.subspan(1);
    if (fetch_visible(scan.lookup, row, scan.base.rs_snapshot, slot)) return true;
  }
  return false;
}

bool BitmapBlock::store_next(TableScan& scan, TupleTableSlot* slot) {
  if (!(is_walked_ ? walk_on(scan, slot) : fetch_next(scan, slot))) return false;
  pgstat_count_heap_fetch(scan.base.rs_rd);
  if (std::exchange(scan.open_slot, slot) == nullptr) keep_group_open(slot, true);
  return true;
}

void release_bitmap_pins(TableScan& scan) {
  scan.lookup.release();
  scan.walk.cursor().release();
  if (scan.open_slot != nullptr) keep_group_open(std::exchange(scan.open_slot, nullptr), false);
}

}  // namespace colonnade::access
