#include <array>
#include <numeric>

#include "access/bitmap_scan.h"
#include "access/prefetch/bitmap_prefetch.h"
#include "access/row_fetch.h"
#include "access/slot.h"
#include "pg/boundary.h"
#include "pg/index_settings.h"
#include "pg/memory.h"
#include "storage/meta_page.h"

extern "C" {
#include "pgstat.h"
}

namespace colonnade::access {

struct BitmapState {
  storage::RowNumber block_start{};
  std::array<OffsetNumber, TBM_MAX_TUPLES_PER_PAGE> offsets;
  int count = 0;
  int next = 0;

  int64_t missed_at_start = 0;
  BitmapPrefetch* prefetch = nullptr;  // Made once the scan misses the buffer pool.
};

namespace {

void restart(BitmapState& state) {
  state.next = state.count;
  state.missed_at_start = pages_missed();
  if (state.prefetch != nullptr) state.prefetch->reset();
}

bool iterate(TableScan& scan, TupleTableSlot* slot, TBMIterateResult& page) {
  BitmapState& state = *scan.bitmap;
  TBMIterator& iterator = scan.base.st.rs_tbmiterator;
  if (state.prefetch == nullptr && pages_missed() != state.missed_at_start && pg::prefetches(scan.base.rs_rd)) {
    MemoryContext caller = MemoryContextSwitchTo(scan.context);
    state.prefetch = pg::make<BitmapPrefetch>(scan.context, scan.base.rs_rd, used_columns_of(slot), iterator);
    MemoryContextSwitchTo(caller);
  }
  return state.prefetch != nullptr ? state.prefetch->next(page) : tbm_iterate(&iterator, &page);
}

bool next_block(TableScan& scan, TupleTableSlot* slot, bool* recheck, uint64* lossy_pages, uint64* exact_pages) {
  CHECK_FOR_INTERRUPTS();
  TBMIterateResult page;
  if (!iterate(scan, slot, page) || !storage::has_pages(scan.base.rs_rd)) return false;

  BitmapState& block = *scan.bitmap;
  block.block_start = storage::first_row_of(page.blockno);
  block.next = 0;
  if (page.lossy) {
    block.count = storage::kBlockRows;
    std::iota(block.offsets.begin(), block.offsets.end(), FirstOffsetNumber);
  } else {
    block.count = tbm_extract_page_tuple(&page, block.offsets.data(), block.offsets.size());
  }
  *recheck = page.recheck;
  ++*(page.lossy ? lossy_pages : exact_pages);
  return true;
}

bool scan_bitmap_next_tuple(TableScanDesc description, TupleTableSlot* slot, bool* recheck, uint64* lossy_pages,
                            uint64* exact_pages) {
  TableScan& scan = table_scan_of(description);
  if (scan.bitmap == nullptr) scan.bitmap = pg::make<BitmapState>(scan.context);
  BitmapState& block = *scan.bitmap;
  if (!std::exchange(scan.started, true)) restart(block);

  do {
    while (block.next < block.count) {
      const storage::RowNumber row = block.block_start + (block.offsets[block.next++] - 1);
      if (fetch_visible(scan.lookup, row, description->rs_snapshot, slot)) {
        pgstat_count_heap_fetch(description->rs_rd);
        return true;
      }
    }
  } while (next_block(scan, slot, recheck, lossy_pages, exact_pages));
  scan.lookup.release();
  return false;
}

}  // namespace

void install_bitmap_scans(TableAmRoutine& routine) {
  routine.scan_bitmap_next_tuple = kCallback<scan_bitmap_next_tuple>;
}

PrefetchCounts prefetch_counts_of(TableScanDesc scan) {
  const BitmapState* state = table_scan_of(scan).bitmap;
  return state != nullptr && state->prefetch != nullptr ? state->prefetch->counts() : PrefetchCounts{};
}

void end_bitmap_scan(TableScan& scan) {
  if (scan.bitmap == nullptr) return;
  if (scan.bitmap->prefetch != nullptr) scan.bitmap->prefetch->reset();
  pfree(scan.bitmap);
}

}  // namespace colonnade::access
