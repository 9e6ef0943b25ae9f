#include "index/prefetch/fetch_watch.h"

#include "access/slot.h"
#include "index/btree_position.h"
#include "pg/boundary.h"

extern "C" {
#include "access/tableam.h"
}

namespace colonnade::index {
namespace {

// A scan that has just begun may well end at once, as under LIMIT 1 or in a nested loop.
constexpr uint64_t kFetchesBeforeStart = 4;
constexpr int64_t kMissesBeforeStart = 2;
// The scout must first repeat the entries that it has missed, and this many cost about as much as one read.
constexpr uint64_t kEntriesPerMiss = 4096;

struct Watch {
  IndexFetchTableData base;
  IndexFetchTableData* table_fetch;
  IndexScanDesc scan;
  const ScanState* node;
  ScanDirection direction;

  bool was_reset = true;
  bool is_following = false;
  uint64_t searches = UINT64_MAX;  // Of the index, at the last reset.
  uint64_t fetches = 0;            // Since the scan began.
  uint64_t scout_at = 0;           // The fetch at which the scout was left.
  int64_t patience = 0;            // How many misses it takes to start. It doubles each time that the scout is lost.
  int64_t missed_to_start = 0;
  TablePrefetch* prefetch = nullptr;

  void wait_for_misses() {
    is_following = false;
    missed_to_start = access::pages_missed() + patience;
  }
  void start_over() {
    if (prefetch != nullptr) prefetch->rewind();
    scout_at = 0;
    patience = kMissesBeforeStart;
    wait_for_misses();
  }
  bool keeps_missing() const {
    return access::pages_missed() >= missed_to_start + int64_t((fetches - scout_at) / kEntriesPerMiss) &&
           fetches >= kFetchesBeforeStart;
  }
  bool runs_forward() const { return ScanDirectionIsForward(node->ps.state->es_direction); }
};

Watch& watch_of(IndexFetchTableData* fetch) { return *reinterpret_cast<Watch*>(fetch); }

TablePrefetch* make_prefetch(const Watch& watch, TupleTableSlot* slot) {
  const bool is_index_only = IsA(watch.node, IndexOnlyScanState);
  access::ColumnChoice columns{};
  if (!is_index_only && access::is_colonnade_slot(slot)) columns = access::used_columns_of(slot);
  MemoryContext caller = MemoryContextSwitchTo(watch.node->ps.state->es_query_cxt);
  auto* prefetch = pg::make<TablePrefetch>(CurrentMemoryContext, watch.scan, watch.direction, is_index_only, columns);
  MemoryContextSwitchTo(caller);
  return prefetch;
}

// Both a rescan and the return to a mark reset the fetch, but only a rescan searches the index again.
void after_reset(Watch& watch) {
  watch.was_reset = false;
  if (watch.scan->instrument->nsearches == watch.searches) {
    if (watch.is_following) watch.prefetch->expect_replay();
    return;
  }
  watch.fetches = 0;
  watch.start_over();
}

[[gnu::noinline]] void read_ahead(Watch& watch, const ItemPointerData& tid, TupleTableSlot* slot) {
  if (!watch.runs_forward()) {
    if (watch.is_following) watch.prefetch->expect_replay();
    return;
  }
  if (watch.prefetch == nullptr) watch.prefetch = make_prefetch(watch, slot);
  using enum TablePrefetch::Outcome;
  const TablePrefetch::Outcome outcome = std::exchange(watch.is_following, true)
                                             ? watch.prefetch->follow(tid)
                                             : watch.prefetch->start(tid, watch.fetches - watch.scout_at);
  if (outcome == kFollowing) return;
  watch.scout_at = outcome == kPaused ? watch.fetches : 0;
  if (outcome == kLost) watch.patience *= 2;
  watch.wait_for_misses();
}

bool fetch_tuple(IndexFetchTableData* fetch, ItemPointer tid, Snapshot snapshot, TupleTableSlot* slot, bool* call_again,
                 bool* all_dead) {
  Watch& watch = watch_of(fetch);
  if (watch.was_reset) [[unlikely]]
    after_reset(watch);
  ++watch.fetches;
  if (watch.is_following || watch.keeps_missing()) [[unlikely]]
    read_ahead(watch, *tid, slot);
  IndexFetchTableData* next = watch.table_fetch;
  return next->rel->rd_tableam->index_fetch_tuple(next, tid, snapshot, slot, call_again, all_dead);
}

// Only a B-tree scan can return to a mark.
bool has_position(IndexScanDesc scan) {
  return is_btree(scan->indexRelation) && BlockNumberIsValid(position_of(scan).currPage);
}

void reset_fetch(IndexFetchTableData* fetch) {
  Watch& watch = watch_of(fetch);
  if (!std::exchange(watch.was_reset, true)) watch.searches = watch.scan->instrument->nsearches;
  // A finished scan gives back its pins and memory now, since it may be one of many partitions'.
  if (watch.prefetch != nullptr && !has_position(watch.scan)) watch.start_over();
  table_index_fetch_reset(watch.table_fetch);
}

void end_fetch(IndexFetchTableData* fetch) {
  Watch& watch = watch_of(fetch);
  if (watch.prefetch != nullptr) watch.prefetch->rewind();
  table_index_fetch_end(watch.table_fetch);
}

constexpr TableAmRoutine kRoutine{.type = T_TableAmRoutine,
                                  .index_fetch_reset = kCallback<reset_fetch>,
                                  .index_fetch_end = kCallback<end_fetch>,
                                  .index_fetch_tuple = kCallback<fetch_tuple>};

// The server looks at a fetch's relation only to find the routine.
RelationData routine_holder{.rd_tableam = &kRoutine};

}  // namespace

void watch_fetches(IndexScanDesc scan, const ScanState& node, ScanDirection direction) {
  const Watch watch{{&routine_holder}, scan->xs_heapfetch, scan, &node, direction};
  scan->xs_heapfetch = &pg::make<Watch>(node.ps.state->es_query_cxt, watch)->base;
}

const TablePrefetch* prefetch_of(IndexScanDesc scan) {
  const bool is_watched = scan != nullptr && scan->xs_heapfetch->rel == &routine_holder;
  return is_watched ? watch_of(scan->xs_heapfetch).prefetch : nullptr;
}

}  // namespace colonnade::index
