#include "index_scans/prefetch/fetch_watch.h"

#include "access/slot.h"
#include "index_scans/btree_position.h"
#include "pg/boundary.h"
#include "pg/version/differences.h"

extern "C" {
#include "access/tableam.h"
}

namespace colonnade::index_scans {
namespace {

// A scan that has just begun may well end at once, as under LIMIT 1 or in a nested loop.
constexpr uint64_t kFetchesBeforeStart = 4;
constexpr int64_t kMissesBeforeStart = 2;
// The scout must first repeat the entries that it has missed, and this many cost about as much as one read.
constexpr uint64_t kEntriesPerMiss = 4096;

class Watch {
 public:
  Watch(Relation routine_holder, IndexScanDesc scan, const ScanState& node, ScanDirection direction)
      : base_{routine_holder}, table_fetch_(scan->xs_heapfetch), scan_(scan), node_(node), direction_(direction) {}

  static Watch& of(IndexFetchTableData* fetch) { return *reinterpret_cast<Watch*>(fetch); }
  IndexFetchTableData* base() { return &base_; }
  IndexFetchTableData* table_fetch() const { return table_fetch_; }
  const TablePrefetch* prefetch() const { return prefetch_; }

  // Says whether the fetch needs attend(). This is all that a cached scan pays.
  bool count_fetch() {
    ++fetches_;
    return was_reset_ || access::pages_missed() >= attend_at_;
  }
  void attend(const ItemPointerData& tid, TupleTableSlot* slot);
  void note_reset();
  void note_end() {
    if (fetches_ > 0) start_over();
  }

 private:
  void start_over();
  void after_reset();
  void wait_for_misses();
  bool keeps_missing() const;
  void read_ahead(const ItemPointerData& tid, TupleTableSlot* slot);
  TablePrefetch* make_prefetch(TupleTableSlot* slot) const;

  IndexFetchTableData base_;
  IndexFetchTableData* table_fetch_;
  bool was_reset_ = true;
  int64_t attend_at_ = 0;  // A value of pages_missed().
  uint64_t fetches_ = 0;   // Since the scan began.

  IndexScanDesc scan_;
  const ScanState& node_;
  ScanDirection direction_;
  bool is_following_ = false;
  uint64_t searches_ = UINT64_MAX;  // Of the index, at the last reset.
  uint64_t scout_at_ = 0;           // The fetch at which the scout was left.
  int64_t patience_ = 0;            // How many misses it takes to start. It doubles each time that the scout is lost.
  access::MissSampler sampler_;
  TablePrefetch* prefetch_ = nullptr;
};

void Watch::attend(const ItemPointerData& tid, TupleTableSlot* slot) {
  if (was_reset_) after_reset();
  if (ScanDirectionIsBackward(node_.ps.state->es_direction)) {
    if (is_following_) prefetch_->expect_replay();
  } else if (is_following_) {
    read_ahead(tid, slot);
  } else if (keeps_missing()) {
    sampler_.are_misses_slow() ? read_ahead(tid, slot) : wait_for_misses();
  }
}

void Watch::note_reset() {
  if (fetches_ == 0) return;
  if (!std::exchange(was_reset_, true)) searches_ = pg::search_count_of(scan_);
  // A finished scan gives back its pins and memory now, since it may be one of many partitions'. Only a B-tree scan
  // can go on after a reset, from a mark.
  const bool may_go_on = is_btree(scan_->indexRelation) && BlockNumberIsValid(position_of(scan_).currPage);
  if (!may_go_on) start_over();
}

// Both a rescan and the return to a mark reset the fetch, but only a rescan searches the index again.
void Watch::after_reset() {
  was_reset_ = false;
  if (pg::search_count_of(scan_) != searches_) {
    fetches_ = 1;
    start_over();
  } else if (is_following_) {
    prefetch_->expect_replay();
  }
}

void Watch::start_over() {
  if (prefetch_ != nullptr) prefetch_->rewind();
  scout_at_ = 0;
  patience_ = kMissesBeforeStart;
  wait_for_misses();
}

void Watch::wait_for_misses() {
  is_following_ = false;
  attend_at_ = access::pages_missed() + patience_;
}

bool Watch::keeps_missing() const {
  const auto catching_up = int64_t((fetches_ - scout_at_) / kEntriesPerMiss);
  return fetches_ >= kFetchesBeforeStart && access::pages_missed() >= attend_at_ + catching_up;
}

void Watch::read_ahead(const ItemPointerData& tid, TupleTableSlot* slot) {
  using enum TablePrefetch::Outcome;
  if (prefetch_ == nullptr) prefetch_ = make_prefetch(slot);
  const TablePrefetch::Outcome outcome =
      std::exchange(is_following_, true) ? prefetch_->follow(tid) : prefetch_->start(tid, fetches_ - scout_at_);
  if (outcome == kFollowing) return;
  scout_at_ = outcome == kPaused ? fetches_ : 0;
  if (outcome == kLost) patience_ *= 2;
  wait_for_misses();
}

TablePrefetch* Watch::make_prefetch(TupleTableSlot* slot) const {
  access::ColumnChoice columns{};
  if (IsA(&node_, IndexScanState) && access::is_colonnade_slot(slot)) columns = access::used_columns_of(slot);
  MemoryContext caller = MemoryContextSwitchTo(node_.ps.state->es_query_cxt);
  auto* prefetch = pg::make<TablePrefetch>(CurrentMemoryContext, scan_, node_.ps, direction_, columns);
  MemoryContextSwitchTo(caller);
  return prefetch;
}

bool pass_on(IndexFetchTableData* fetch, ItemPointer tid, Snapshot snapshot, TupleTableSlot* slot, bool* call_again,
             bool* all_dead) {
  IndexFetchTableData* next = Watch::of(fetch).table_fetch();
  return next->rel->rd_tableam->index_fetch_tuple(next, tid, snapshot, slot, call_again, all_dead);
}

[[gnu::noinline]] bool attend_and_pass_on(IndexFetchTableData* fetch, ItemPointer tid, Snapshot snapshot,
                                          TupleTableSlot* slot, bool* call_again, bool* all_dead) {
  pg_entry([&] { Watch::of(fetch).attend(*tid, slot); });
  return pass_on(fetch, tid, snapshot, slot, call_again, all_dead);
}

// Nothing here throws, and outside pg_entry() both calls are mere jumps.
bool fetch_tuple(IndexFetchTableData* fetch, ItemPointer tid, Snapshot snapshot, TupleTableSlot* slot, bool* call_again,
                 bool* all_dead) {
  if (Watch::of(fetch).count_fetch()) return attend_and_pass_on(fetch, tid, snapshot, slot, call_again, all_dead);
  return pass_on(fetch, tid, snapshot, slot, call_again, all_dead);
}

void reset_fetch(IndexFetchTableData* fetch) {
  Watch::of(fetch).note_reset();
  table_index_fetch_reset(Watch::of(fetch).table_fetch());
}

void end_fetch(IndexFetchTableData* fetch) {
  Watch::of(fetch).note_end();
  table_index_fetch_end(Watch::of(fetch).table_fetch());
}

constexpr TableAmRoutine kRoutine{.type = T_TableAmRoutine,
                                  .index_fetch_reset = kCallback<reset_fetch>,
                                  .index_fetch_end = kCallback<end_fetch>,
                                  .index_fetch_tuple = fetch_tuple};

// The server looks at a fetch's relation only to find the routine.
RelationData routine_holder{.rd_tableam = &kRoutine};

}  // namespace

void watch_fetches(IndexScanDesc scan, const ScanState& node, ScanDirection direction) {
  scan->xs_heapfetch = pg::make<Watch>(node.ps.state->es_query_cxt, &routine_holder, scan, node, direction)->base();
}

const TablePrefetch* prefetch_of(IndexScanDesc scan) {
  const bool is_watched = scan != nullptr && scan->xs_heapfetch->rel == &routine_holder;
  return is_watched ? Watch::of(scan->xs_heapfetch).prefetch() : nullptr;
}

}  // namespace colonnade::index_scans
