#include <algorithm>

#include "access/progress.h"
#include "access/vacuum/failsafe.h"
#include "access/vacuum/reclaim.h"
#include "access/vacuum/reorganize.h"
#include "pg/subtransaction.h"
#include "storage/delta_tree.h"
#include "storage/directory.h"
#include "storage/space.h"
#include "storage/tree_shape.h"

extern "C" {
#include "commands/progress.h"
#include "storage/procarray.h"
}

namespace colonnade::access {
namespace {

using storage::RowRange;

// Returns the error if the disk was full, and raises any other.
template <class Work>
ErrorData* unless_disk_is_full(Work work) {
  ErrorData* error = pg::attempt(work);
  if (error != nullptr && error->sqlerrcode != ERRCODE_DISK_FULL) ReThrowError(error);
  return error;
}

class Reorganization {
 public:
  Reorganization(Relation table, const VacuumCutoffs& cutoffs, SealGoal goal, bool may_truncate)
      : table_(table), cutoffs_(&cutoffs), goal_(goal), may_truncate_(may_truncate) {}

  Sealed run();

 private:
  void seal_rows();
  bool seal_next_group(RowRange& rows, const pg::TableOptions& options);
  void recycle_pages();
  void give_up(ErrorData* full_disk) const;

  Relation table_;
  const VacuumCutoffs* cutoffs_;
  SealGoal goal_;
  bool may_truncate_;
  Sealed sealed_;
  uint64_t next_sweep_ = 0;  // In pages written. The first finds what failed loads and runs have left.
};

// Lets new groups have the pages of those replaced so far, so that a rewritten table isn't there twice.
void Reorganization::recycle_pages() {
  constexpr BlockNumber kSweeps = 16;
  constexpr BlockNumber kLeastPagesPerSweep = 128;
  GetOldestNonRemovableTransactionId(table_);  // Brings the horizon for reusing pages up to date.
  if (sealed_.pages < next_sweep_) return;
  const storage::SpaceUse use = storage::space_use(table_);
  const BlockNumber step = std::max(use.blocks / kSweeps, kLeastPagesPerSweep);
  next_sweep_ = sealed_.pages + step;
  sweep_pages(table_);
  // That horizon stands still on an idle server, and behind any old snapshot.
  if (may_truncate_ && use.waiting_blocks >= step / 2) try_release_free_pages(table_);
}

void Reorganization::give_up(ErrorData* full_disk) const {
  if (goal_ == SealGoal::kEverything) ReThrowError(full_disk);
  ereport(WARNING, errcode(ERRCODE_DISK_FULL),
          errmsg("leaving rows of table \"%s\" unsealed for lack of disk space", RelationGetRelationName(table_)),
          errdetail_internal("%s", full_disk->message));
}

// False if there is no room for it.
bool Reorganization::seal_next_group(RowRange& rows, const pg::TableOptions& options) {
  const auto seal = [&] { rows.begin = seal_group(table_, rows, options, goal_, sealed_); };
  recycle_pages();
  if (unless_disk_is_full(seal) == nullptr) return true;
  sweep_pages(table_);
  if (may_truncate_) try_release_free_pages(table_);
  ErrorData* error = unless_disk_is_full(seal);
  if (error != nullptr) give_up(error);
  return error == nullptr;
}

void Reorganization::seal_rows() {
  const pg::TableOptions options = pg::table_options(table_);
  report_phase(Phase::kWriting, int64(storage::end_row(table_)));
  for (RowRange rows : plan_sealing(table_, options.stripe_row_limit, goal_)) {
    while (!rows.empty()) {
      if (failsafe_applies(table_, *cutoffs_) || !seal_next_group(rows, options)) return;
      report_rows_done(int64(rows.begin));
    }
  }
}

Sealed Reorganization::run() {
  pgstat_progress_update_param(PROGRESS_VACUUM_PHASE, PROGRESS_VACUUM_PHASE_VACUUM_HEAP);
  merge_sparse_nodes(table_, storage::kDeltaTree);
  if (goal_ == SealGoal::kUpkeep && is_small_table(table_)) {
    drop_needless_items(table_, storage::kAllRows, false);
  } else {
    seal_rows();
    merge_sparse_nodes(table_, storage::kDeltaTree);
    merge_sparse_nodes(table_, storage::kDirectory);
  }

  report_phase(Phase::kShrinking, 0);
  sweep_pages(table_);
  if (may_truncate_ && !failsafe_applies(table_, *cutoffs_)) {
    pgstat_progress_update_param(PROGRESS_VACUUM_PHASE, PROGRESS_VACUUM_PHASE_TRUNCATE);
    // Making one hole of many takes room at the file's end, which must then be given back.
    if (unless_disk_is_full([&] { shrink_file(table_); }) != nullptr) {
      sweep_pages(table_);
      try_release_free_pages(table_);
    }
  }
  return sealed_;
}

}  // namespace

Sealed reorganize(Relation table, const VacuumCutoffs& cutoffs, SealGoal goal, bool may_truncate) {
  return failsafe_applies(table, cutoffs) ? Sealed{} : Reorganization(table, cutoffs, goal, may_truncate).run();
}

}  // namespace colonnade::access
