#include <array>

#include "access/bitmap_block.h"
#include "access/bitmap_scan.h"
#include "access/prefetch/bitmap_prefetch.h"
#include "access/slot.h"
#include "pg/boundary.h"
#include "pg/index_settings.h"
#include "pg/memory.h"
#include "storage/meta_page.h"

namespace colonnade::access {

struct BitmapState {
  BitmapBlock block;
  std::array<OffsetNumber, TBM_MAX_TUPLES_PER_PAGE> offsets;

  int64_t missed_at_start = 0;
  BitmapPrefetch* prefetch = nullptr;  // Made once the scan misses the buffer pool.
};

namespace {

void restart(BitmapState& state) {
  state.block = {};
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

  BitmapState& state = *scan.bitmap;
  if (page.lossy) {
    state.block.start_lossy(scan, page.blockno);
  } else {
    const int count = tbm_extract_page_tuple(&page, state.offsets.data(), state.offsets.size());
    state.block.start(page.blockno, std::span(state.offsets).first(count));
  }
  *recheck = page.recheck;
  ++*(page.lossy ? lossy_pages : exact_pages);
  return true;
}

bool scan_bitmap_next_tuple(TableScanDesc description, TupleTableSlot* slot, bool* recheck, uint64* lossy_pages,
                            uint64* exact_pages) {
  TableScan& scan = table_scan_of(description);
  if (scan.bitmap == nullptr) scan.bitmap = pg::make<BitmapState>(scan.context);
  if (!std::exchange(scan.started, true)) restart(*scan.bitmap);
  do {
    if (scan.bitmap->block.store_next(scan, slot)) return true;
  } while (next_block(scan, slot, recheck, lossy_pages, exact_pages));
  release_bitmap_pins(scan);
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
