#include <algorithm>

#include "access/vacuum/dead_rows.h"
#include "pg/injection_point.h"
#include "storage/delta_tree.h"

extern "C" {
#include "access/genam.h"
#include "access/multixact.h"
#include "commands/progress.h"
#include "pgstat.h"
#include "postmaster/autovacuum.h"
}

namespace colonnade::access {
namespace {

using storage::DeltaItem;
using storage::DeltaKind;
using storage::RowNumber;
using storage::RowRange;
using storage::RowSet;
using storage::TreeNode;

size_t memory_limit() {
  const bool own_limit = AmAutoVacuumWorkerProcess() && autovacuum_work_mem != -1;
  return size_t(own_limit ? autovacuum_work_mem : maintenance_work_mem) * 1024;
}

}  // namespace

DeadRows::DeadRows(Relation table, const VacuumParams* params, BufferAccessStrategy strategy)
    : table_(table),
      strategy_(strategy),
      wants_cleanup_(params->index_cleanup != VACOPTVALUE_DISABLED),
      max_bytes_(memory_limit()) {
  vac_open_indexes(table, RowExclusiveLock, &index_count_, &indexes_);
  results_ = pg::make_zeroed<IndexBulkDeleteResult*>(index_count_);
  pgstat_progress_update_param(PROGRESS_VACUUM_MAX_DEAD_TUPLE_BYTES, int64(max_bytes_));
}

void DeadRows::add(const storage::GroupEntry& aborted) {
  aborted_.push_back(aborted.range());
  row_count_ += int64(aborted.end - aborted.key.row());
}

void DeadRows::add_tombstones(const TreeNode& leaf) {
  for (uint32_t index = 0; index < leaf.size(); ++index) {
    const DeltaItem item(leaf, index);
    if (item.kind() != DeltaKind::kDead) continue;
    tombstones_.push_back(item.rows());
    row_count_ += std::popcount(item.rows().members);
  }
  pgstat_progress_update_param(PROGRESS_VACUUM_NUM_DEAD_ITEM_IDS, row_count_);
  pgstat_progress_update_param(PROGRESS_VACUUM_DEAD_TUPLE_BYTES, int64(tombstones_.size() * sizeof(RowSet)));
}

// The array doubles as it grows.
bool DeadRows::is_full() const { return 2 * tombstones_.size() * sizeof(RowSet) > max_bytes_; }

bool DeadRows::contains(RowNumber row) const {
  const RowSet* set = std::ranges::upper_bound(tombstones_, row, {}, &RowSet::first);
  if (set != tombstones_.begin() && set[-1].contains(row)) return true;
  const RowRange* range = std::ranges::upper_bound(aborted_, row, {}, &RowRange::begin);
  return range != aborted_.begin() && range[-1].contains(row);
}

bool DeadRows::cleans_indexes() const { return index_count_ == 0 || (wants_cleanup_ && !VacuumFailsafeActive); }

IndexVacuumInfo DeadRows::describe(int index, double rows, bool estimated) const {
  return {.index = indexes_[index],
          .heaprel = table_,
          .estimated_count = estimated,
          .message_level = DEBUG2,
          .num_heap_tuples = rows,
          .strategy = strategy_};
}

void DeadRows::remove_index_entries() {
  const IndexBulkDeleteCallback is_dead = [](ItemPointer tid, void* self) {
    return static_cast<const DeadRows*>(self)->contains(storage::row_of(*tid));
  };
  pgstat_progress_update_param(PROGRESS_VACUUM_PHASE, PROGRESS_VACUUM_PHASE_VACUUM_INDEX);
  pgstat_progress_update_param(PROGRESS_VACUUM_INDEXES_TOTAL, index_count_);
  for (int index = 0; index < index_count_; ++index) {
    IndexVacuumInfo info = describe(index, table_->rd_rel->reltuples, true);
    results_[index] = index_bulk_delete(&info, results_[index], is_dead, this);
    pgstat_progress_update_param(PROGRESS_VACUUM_INDEXES_PROCESSED, index + 1);
  }
  if (index_count_ > 0) pgstat_progress_update_param(PROGRESS_VACUUM_NUM_INDEX_VACUUMS, ++rounds_);
}

// A set that has taken in more rows since it was collected waits for the next VACUUM.
void DeadRows::mark_gone(Buffer buffer) const {
  const TreeNode leaf(buffer);
  pg::Array<uint32_t> gone;
  for (uint32_t index = 0; index < leaf.size(); ++index) {
    const DeltaItem item(leaf, index);
    bool collected = item.kind() == DeltaKind::kDead;
    if (collected) item.rows().for_each([&](RowNumber row) { collected = collected && contains(row); });
    if (collected) gone.push_back(index);
  }
  storage::PageChange change(table_);
  for (const uint32_t index : gone)
    change.set(buffer, leaf.key(index), storage::make_key(leaf.key(index).row(), DeltaKind::kGone));
  change.commit();
  gone.release();
}

void DeadRows::drop_aborted_entries() const {
  for (const RowRange rows : aborted_) {
    vacuum_delay_point(false);
    const Buffer leaf = lock_node(table_, storage::kDirectory, rows.begin, 0, BUFFER_LOCK_EXCLUSIVE);
    const uint32_t index = entry_from(TreeNode(leaf), rows.begin);
    storage::PageChange change(table_);
    change.remove_item(leaf, index);
    change.commit();
    UnlockReleaseBuffer(leaf);
  }
}

void DeadRows::remove_tombstones() {
  if (cleans_indexes() && row_count_ > 0) {
    remove_index_entries();
    pg::injection_point("indexes cleaned");
    pgstat_progress_update_param(PROGRESS_VACUUM_PHASE, PROGRESS_VACUUM_PHASE_VACUUM_HEAP);
    for (const RowSet* next = tombstones_.begin(); next != tombstones_.end();) {
      vacuum_delay_point(false);
      const Buffer leaf = lock_node(table_, storage::kDeltaTree, next->first, 0, BUFFER_LOCK_EXCLUSIVE);
      mark_gone(leaf);
      pgstat_progress_update_param(PROGRESS_VACUUM_HEAP_BLKS_VACUUMED, storage::block_of(next->first));
      next = std::ranges::lower_bound(tombstones_, TreeNode(leaf).range().end, {}, &RowSet::first);
      UnlockReleaseBuffer(leaf);
    }
    pgstat_progress_update_param(PROGRESS_VACUUM_PHASE, PROGRESS_VACUUM_PHASE_SCAN_HEAP);
  }
  tombstones_.clear();
  row_count_ = 0;
}

void DeadRows::remove_all() {
  remove_tombstones();
  if (cleans_indexes()) drop_aborted_entries();
}

bool DeadRows::finish(double live_rows) {
  pgstat_progress_update_param(PROGRESS_VACUUM_PHASE, PROGRESS_VACUUM_PHASE_INDEX_CLEANUP);
  for (int index = 0; cleans_indexes() && index < index_count_; ++index) {
    IndexVacuumInfo info = describe(index, live_rows, false);
    const IndexBulkDeleteResult* result = vac_cleanup_one_index(&info, results_[index]);
    if (result == nullptr || result->estimated_count) continue;
    vac_update_relstats(indexes_[index], result->num_pages, result->num_index_tuples, 0, 0, false, InvalidTransactionId,
                        InvalidMultiXactId, nullptr, nullptr, false);
  }
  vac_close_indexes(index_count_, indexes_, NoLock);
  return index_count_ > 0;
}

}  // namespace colonnade::access
