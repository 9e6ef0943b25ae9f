// Takes the place of bitmap_scan.cc on PostgreSQL 17, whose executor walks the bitmap itself and hands over one block
// at a time. So nothing is read ahead.
#include "access/bitmap_block.h"
#include "access/bitmap_scan.h"
#include "access/slot.h"
#include "pg/boundary.h"
#include "pg/listed.h"
#include "pg/table_kind.h"
#include "storage/meta_page.h"

extern "C" {
#include "executor/executor.h"
#include "nodes/nodeFuncs.h"
}

namespace colonnade::access {

struct BitmapState {
  BitmapBlock block;
};

namespace {

ExecutorStart_hook_type next_start = nullptr;

// A running plan that has bitmap scans of colonnade tables.
struct WatchedPlan {
  PlanState* top;
};

const EPQState* recheck_of(PlanState* node) {
  if (IsA(node, LockRowsState)) return &castNode(LockRowsState, node)->lr_epqstate;
  return IsA(node, ModifyTableState) ? &castNode(ModifyTableState, node)->mt_epqstate : nullptr;
}

// The node would take the bitmap's block numbers for pages of the file, and fail at one that lies far past its end.
bool stop_prefetching(PlanState* plan, void* found) {
  if (IsA(plan, BitmapHeapScanState) && pg::is_colonnade(castNode(BitmapHeapScanState, plan)->ss.ss_currentRelation)) {
    castNode(BitmapHeapScanState, plan)->prefetch_maximum = 0;
    *static_cast<bool*>(found) = true;
  }
  if (const EPQState* recheck = recheck_of(plan); recheck != nullptr && recheck->recheckplanstate != nullptr) {
    stop_prefetching(recheck->recheckplanstate, found);
    foreach_ptr(PlanState, subplan, recheck->recheckestate->es_subplanstates) {
      if (subplan != nullptr) stop_prefetching(subplan, found);
    }
  }
  return planstate_tree_walker_impl(plan, stop_prefetching, found);
}

// The nodes that recheck a changed row are made while the plan runs, and no hook tells of them.
void stop_prefetching_in_rechecks() {
  static uint64_t slots_seen = 0;
  if (std::exchange(slots_seen, slots_made()) == slots_made()) return;
  bool found = false;
  for (const WatchedPlan* plan : pg::Listed<WatchedPlan>::all()) stop_prefetching(plan->top, &found);
}

bool next_block(TableScanDesc description, TBMIterateResult* page) {
  TableScan& scan = table_scan_of(description);
  if (scan.bitmap == nullptr) {
    scan.bitmap = pg::make<BitmapState>(scan.context);
    stop_prefetching_in_rechecks();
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
  bool found = false;
  if (slots_made() != slots_before) stop_prefetching(query->planstate, &found);
  if (found) pg::Listed<WatchedPlan>::add(query->estate->es_query_cxt, {query->planstate});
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
