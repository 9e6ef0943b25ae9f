#include "index_scans/prefetch/scout.h"

#include "index_scans/btree_position.h"
#include "pg/version/differences.h"

extern "C" {
#include "access/visibilitymap.h"
#include "access/xact.h"
#include "pgstat.h"
#include "utils/snapmgr.h"
}

namespace colonnade::index_scans {
namespace {

// An index-only scan that fetches more rarely than this gains less than its scout costs.
constexpr int kMaxEntriesBetweenFetches = 4096;

}  // namespace

Scout::Scout(IndexScanDesc scan, ScanDirection direction, bool is_index_only)
    : scan_(scan), direction_(direction), is_index_only_(is_index_only), leaves_(scan->indexRelation) {}

std::optional<uint64_t> Scout::catch_up(const ItemPointerData& tid, uint64_t most_steps) {
  if (scan_->parallel_scan != nullptr) copy_rest_of_leaf();
  const uint64_t known_end = tids_.end();
  for (; next_step_ < known_end + most_steps && tid_at(next_step_) != nullptr; tids_.drop_before(++next_step_)) {
    if (const std::optional<uint64_t> step = follow(tid)) return step;
  }
  return std::nullopt;
}

const ItemPointerData* Scout::tid_at(uint64_t step) {
  while (step >= tids_.end()) {
    if (!find_more()) return nullptr;
  }
  return &tids_[step];
}

bool Scout::find_more() {
  if (scan_->parallel_scan != nullptr) return false;
  for (int passed = 0; passed < kMaxEntriesBetweenFetches && next_entry(); ++passed) {
    if (!will_be_fetched(own_scan_->xs_heaptid)) continue;
    tids_.push(own_scan_->xs_heaptid);
    return true;
  }
  return false;
}

bool Scout::will_be_fetched(const ItemPointerData& tid) {
  return !is_index_only_ || !VM_ALL_VISIBLE(scan_->heapRelation, ItemPointerGetBlockNumber(&tid), &visibility_page_);
}

// The statistics count the query's searches and entries, not the scout's.
bool Scout::next_entry() {
  if (is_exhausted_) return false;
  if (own_scan_ == nullptr) begin();
  Relation index = scan_->indexRelation;
  PgStat_TableStatus* statistics = index->pgstat_info;
  const PgStat_Counter searches = statistics != nullptr ? statistics->counts.numscans : 0;
  MemoryContext caller = MemoryContextSwitchTo(context_);
  is_exhausted_ = !index->rd_indam->amgettuple(own_scan_, direction_);
  MemoryContextSwitchTo(caller);
  if (statistics != nullptr) statistics->counts.numscans = searches;

  if (!is_exhausted_ && is_btree(index)) {
    pg::drop_pin_after_step(index, position_of(own_scan_));
    leaves_.follow(position_of(own_scan_));
  }
  return !is_exhausted_;
}

void Scout::begin() {
  // Only a scan with an MVCC snapshot takes predicate locks, and the scout's could fail a transaction for nothing.
  Snapshot snapshot = IsolationIsSerializable() ? SnapshotAny : scan_->xs_snapshot;
  MemoryContext caller = MemoryContextSwitchTo(context_);
  own_scan_ = index_beginscan(scan_->heapRelation, scan_->indexRelation, snapshot, nullptr, scan_->numberOfKeys, 0);
  index_rescan(own_scan_, scan_->keyData, scan_->numberOfKeys, nullptr, 0);
  MemoryContextSwitchTo(caller);
  // Whatever its snapshot, the scout has no need to hold VACUUM back.
  if (is_btree(scan_->indexRelation))
    pg::set_drops_pins(btree_state_of(own_scan_), RelationNeedsWAL(scan_->indexRelation));
}

void Scout::copy_rest_of_leaf() {
  next_step_ = tids_.end();
  tids_.drop_before(next_step_);
  tids_.push(scan_->xs_heaptid);
  const BTScanPosData& position = position_of(scan_);
  for (int distance = 1; distance <= entries_left(position, direction_); ++distance) {
    const ItemPointerData& tid = entry_ahead(position, direction_, distance).heapTid;
    if (will_be_fetched(tid)) tids_.push(tid);
  }
}

void Scout::rewind() {
  leaves_.stop();
  if (own_scan_ != nullptr) index_endscan(std::exchange(own_scan_, nullptr));
  if (BufferIsValid(visibility_page_)) ReleaseBuffer(std::exchange(visibility_page_, InvalidBuffer));
  is_exhausted_ = false;
  tids_.clear();
  next_step_ = 0;
}

}  // namespace colonnade::index_scans
