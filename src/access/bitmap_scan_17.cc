// Takes the place of bitmap_scan.cc on PostgreSQL 17, whose executor walks the bitmap itself and hands over one block
// at a time. So nothing is read ahead.
#include "access/bitmap_block.h"
#include "access/bitmap_scan.h"
#include "access/slot.h"
#include "access/watched_plans.h"
#include "pg/boundary.h"
#include "pg/table_kind.h"
#include "storage/meta_page.h"

extern "C" {
#include "executor/executor.h"
}

namespace colonnade::access {

struct BitmapState {
  BitmapBlock block;
};

namespace {

ExecutorStart_hook_type next_start = nullptr;

// The node would take the bitmap's block numbers for pages of the file, and fail at one that lies far past its end.
bool stop_prefetching(PlanState* node) {
  BitmapHeapScanState* scan = IsA(node, BitmapHeapScanState) ? castNode(BitmapHeapScanState, node) : nullptr;
  if (scan == nullptr || !pg::is_colonnade(scan->ss.ss_currentRelation)) return false;
  scan->prefetch_maximum = 0;
  return true;
}

bool next_block(TableScanDesc description, TBMIterateResult* page) {
  TableScan& scan = table_scan_of(description);
  if (scan.bitmap == nullptr) {
    scan.bitmap = pg::make<BitmapState>(scan.context);
    prepare_recheck(scan.context);
  }
  if (!storage::has_pages(description->rs_rd)) return false;
  if (page->ntuples < 0) {
    scan.bitmap->block.start_lossy(scan, page->blockno);
  } else {
    scan.bitmap->block.start(page->blockno, {page->offsets, size_t(page->ntuples)});
  }
  return true;
}

bool next_tuple(TableScanDesc description, TBMIterateResult* /*page*/, TupleTableSlot* slot) {
  TableScan& scan = table_scan_of(description);
  if (scan.bitmap->block.store_next(scan, slot)) return true;
  release_bitmap_pins(scan);  // Nothing tells us which block is the last.
  return false;
}

void start_executor(QueryDesc* query, int flags) {
  const uint64_t slots_before = slots_made();
  next_start(query, flags);
  if (slots_made() != slots_before) watch_plan(query->planstate, stop_prefetching);
}

}  // namespace

void install_bitmap_scans(TableAmRoutine& routine) {
  routine.scan_bitmap_next_block = kCallback<next_block>;
  routine.scan_bitmap_next_tuple = kCallback<next_tuple>;
  next_start = ExecutorStart_hook != nullptr ? ExecutorStart_hook : standard_ExecutorStart;
  ExecutorStart_hook = kCallback<start_executor>;
}

PrefetchCounts prefetch_counts_of(TableScanDesc /*scan*/) { return {}; }

void end_bitmap_scan(TableScan& scan) {
  if (scan.bitmap != nullptr) pfree(scan.bitmap);
}

}  // namespace colonnade::access
