#include "access/vacuum/vacuum.h"
#include "access/vacuum/truncate.h"

#include "access/progress.h"
#include "access/vacuum/all_visible.h"
#include "access/vacuum/dead_rows.h"
#include "access/vacuum/failsafe.h"
#include "access/vacuum/reorganize.h"
#include "mvcc/prune.h"
#include "mvcc/row_census.h"
#include "mvcc/vacuum_request.h"
#include "pg/version/differences.h"
#include "storage/delta_tree.h"
#include "storage/meta_page.h"

extern "C" {
#include "access/visibilitymap.h"
#include "commands/dbcommands.h"
#include "commands/progress.h"
#include "executor/instrument.h"
#include "pgstat.h"
#include "utils/lsyscache.h"
#include "utils/pg_rusage.h"
#include "utils/timestamp.h"
}

namespace colonnade::access {
namespace {

using storage::GroupEntry;
using storage::TreeNode;

class Vacuum {
 public:
  Vacuum(Relation table, VacuumParams* params, BufferAccessStrategy strategy, const VacuumCutoffs& cutoffs,
         SealGoal goal)
      : table_(table), params_(params), goal_(goal), freezing_(cutoffs), dead_(table, params, strategy) {
    pg_rusage_init(&usage_before_);
  }

  // Returns the number of rows that it wrote to row groups.
  uint64 run();

 private:
  void freeze_directory();
  void freeze_entry(Buffer leaf, const GroupEntry& entry);
  void prune_delta_tree();
  void truncate() const;
  void finish();
  void report(const mvcc::RowCensus& census) const;

  Relation table_;
  VacuumParams* params_;
  SealGoal goal_;
  mvcc::Freezing freezing_;
  DeadRows dead_;
  TimestampTz start_time_ = GetCurrentTimestamp();
  BlockNumber blocks_before_ = storage::physical_blocks(table_);
  PGRUsage usage_before_;
  BufferUsage buffers_before_ = pgBufferUsage;
  WalUsage wal_before_ = pgWalUsage;
  Sealed sealed_;
};

void Vacuum::freeze_entry(Buffer leaf, const GroupEntry& entry) {
  storage::RowHeader header = entry.header;
  HeapTupleData tuple{sizeof header, make_tid(entry.key.row()), RelationGetRelid(table_), header.get()};
  TransactionId conflict_xid = InvalidTransactionId;
  if (HeapTupleSatisfiesVacuum(&tuple, freezing_.cutoffs.OldestXmin, leaf) == HEAPTUPLE_DEAD) {
    if (entry.is_group() && TransactionIdIsValid(HeapTupleHeaderGetRawXmin(header.get())))
      freezing_.versions_removed += entry.shape.rows;
    // The entry may have to outlast this run, and its xmin must not.
    HeapTupleHeaderSetXmin(header.get(), InvalidTransactionId);
    dead_.add(entry);
  } else {
    freezing_.freeze(header.get(), conflict_xid);
  }
  if (header == entry.header) return;
  storage::PageChange change(table_, storage::conflict_horizon(conflict_xid));
  change.set(leaf, entry.header, header);
  change.commit();
}

void Vacuum::freeze_directory() {
  for_each_leaf(table_, storage::kDirectory, storage::kAllRows, BUFFER_LOCK_EXCLUSIVE, [&](Buffer leaf) {
    for (uint32_t index = 0; index < TreeNode(leaf).size(); ++index)
      freeze_entry(leaf, TreeNode(leaf).item<GroupEntry>(index));
  });
}

void Vacuum::prune_delta_tree() {
  const storage::RowNumber end = storage::end_row(table_);
  pgstat_progress_update_param(PROGRESS_VACUUM_TOTAL_HEAP_BLKS, storage::blocks_up_to(end));
  const auto prune = [&](Buffer leaf) {
    prune_leaf(table_, leaf, &freezing_);
    dead_.add_tombstones(TreeNode(leaf));
    pgstat_progress_update_param(PROGRESS_VACUUM_HEAP_BLKS_SCANNED,
                                 storage::blocks_up_to(std::min(end, TreeNode(leaf).range().end)));
  };
  for_each_leaf(table_, storage::kDeltaTree, storage::kAllRows, BUFFER_LOCK_EXCLUSIVE, prune, [&] {
    vacuum_delay_point(false);
    failsafe_applies(table_, freezing_.cutoffs);
    if (dead_.is_full()) dead_.remove_tombstones();
  });
}

uint64 Vacuum::run() {
  if (storage::has_pages(table_)) {
    pgstat_progress_update_param(PROGRESS_VACUUM_PHASE, PROGRESS_VACUUM_PHASE_SCAN_HEAP);
    // A writer copies a group's header into the delta tree. In this order, no old xmin slips past both passes.
    report_phase(Phase::kReading, 0);
    freeze_directory();
    prune_delta_tree();
    dead_.remove_all();
    sealed_ = reorganize(table_, freezing_.cutoffs, goal_, params_->truncate != VACOPTVALUE_DISABLED);
    mark_all_visible(table_);
  }
  finish();
  return sealed_.rows;
}

void Vacuum::truncate() const {
  if (params_->truncate == VACOPTVALUE_DISABLED || VacuumFailsafeActive) return;
  pgstat_progress_update_param(PROGRESS_VACUUM_PHASE, PROGRESS_VACUUM_PHASE_TRUNCATE);
  if (goal_ == SealGoal::kEverything) {
    try_truncate_at_commit(table_);
  } else {
    try_truncate(table_);
  }
}

void Vacuum::finish() {
  const mvcc::RowCensus census = mvcc::count_rows(table_, freezing_.cutoffs.OldestXmin);
  // Autovacuum would come back without end for what it is told not to remove.
  const uint64_t left_to_do = census.awaiting_vacuum() - (dead_.cleans_indexes() ? 0 : census.pruned);
  const bool has_indexes = dead_.finish(double(census.live));
  truncate();

  pgstat_progress_update_param(PROGRESS_VACUUM_PHASE, PROGRESS_VACUUM_PHASE_FINAL_CLEANUP);
  BlockNumber all_visible = 0;
  BlockNumber all_frozen = 0;
  visibilitymap_count(table_, &all_visible, &all_frozen);
  vac_update_relstats(table_, RelationGetNumberOfBlocks(table_), double(census.live), all_visible, all_frozen,
                      has_indexes, freezing_.oldest_left.FreezePageRelfrozenXid,
                      freezing_.oldest_left.FreezePageRelminMxid, nullptr, nullptr, goal_ == SealGoal::kEverything);
  pgstat_report_vacuum(RelationGetRelid(table_), false, PgStat_Counter(census.live), PgStat_Counter(left_to_do),
                       start_time_);
  mvcc::note_work_left(table_, census.too_recent);
  report(census);
}

void Vacuum::report(const mvcc::RowCensus& census) const {
  const bool verbose = (params_->options & VACOPT_VERBOSE) != 0;
  const bool slow = AmAutoVacuumWorkerProcess() && params_->log_min_duration >= 0 &&
                    TimestampDifferenceExceeds(start_time_, GetCurrentTimestamp(), params_->log_min_duration);
  if (!verbose && !slow) return;
  BufferUsage buffers{};
  BufferUsageAccumDiff(&buffers, &pgBufferUsage, &buffers_before_);
  WalUsage wal{};
  WalUsageAccumDiff(&wal, &pgWalUsage, &wal_before_);
  const BlockNumber blocks = storage::physical_blocks(table_);
  const char* heading = verbose                  ? "finished vacuuming"
                        : params_->is_wraparound ? "automatic vacuum to prevent wraparound of table"
                                                 : "automatic vacuum of table";
  // Programs that read logs go by the words that a heap table's entry has.
  ereport(verbose ? INFO : LOG,
          errmsg("%s \"%s.%s.%s\": index scans: %d\n"
                 "pages: %u removed, %u remain\n"
                 "tuples: %" PRIu64 " removed, %" PRIu64 " remain, %" PRIu64 " are dead but not yet removable\n"
                 "row groups: %" PRIu64 " written with %" PRIu64 " rows, %" PRIu64 " rows remain unsealed\n"
                 "buffer usage: %" PRId64 " hits, %" PRId64 " reads, %" PRId64 " dirtied\n"
                 "WAL usage: %" PRId64 " records, %" PRId64 " full page images, %" PRIu64 " bytes\n"
                 "system usage: %s",
                 heading, get_database_name(MyDatabaseId), get_namespace_name(RelationGetNamespace(table_)),
                 RelationGetRelationName(table_), dead_.rounds(), blocks_before_ - std::min(blocks_before_, blocks),
                 blocks, freezing_.versions_removed, census.live + census.dead, census.dead, sealed_.groups,
                 sealed_.rows, census.unsealed, buffers.shared_blks_hit + buffers.local_blks_hit,
                 buffers.shared_blks_read + buffers.local_blks_read,
                 buffers.shared_blks_dirtied + buffers.local_blks_dirtied, wal.wal_records, wal.wal_fpi, wal.wal_bytes,
                 pg_rusage_show(&usage_before_)));
}

uint64 run_vacuum(Relation table, VacuumParams* params, BufferAccessStrategy strategy, SealGoal goal) {
  pgstat_progress_start_command(PROGRESS_COMMAND_VACUUM, RelationGetRelid(table));
  if (goal == SealGoal::kEverything) report_operation(Operation::kCompact);
  MemoryContext memory = AllocSetContextCreate(CurrentMemoryContext, "colonnade vacuum", ALLOCSET_DEFAULT_SIZES);
  MemoryContext caller = MemoryContextSwitchTo(memory);
  VacuumFailsafeActive = false;
  VacuumCutoffs cutoffs;
  vacuum_get_cutoffs(table, params, &cutoffs);
  const uint64 sealed_rows = Vacuum(table, params, strategy, cutoffs, goal).run();
  MemoryContextSwitchTo(caller);
  MemoryContextDelete(memory);
  pgstat_progress_end_command();
  return sealed_rows;
}

}  // namespace

void relation_vacuum(Relation table, VacuumParams* params, BufferAccessStrategy strategy) {
  run_vacuum(table, params, strategy, SealGoal::kUpkeep);
}

uint64 compact_table(Relation table, bool cleans_indexes) {
  const auto* options = reinterpret_cast<const StdRdOptions*>(table->rd_options);
  const bool truncates = pg::truncates_on_vacuum(options);
  VacuumParams params{.options = VACOPT_VACUUM,
                      .log_min_duration = -1,
                      .index_cleanup = cleans_indexes ? VACOPTVALUE_ENABLED : VACOPTVALUE_DISABLED,
                      .truncate = truncates ? VACOPTVALUE_ENABLED : VACOPTVALUE_DISABLED};
  return run_vacuum(table, &params, nullptr, SealGoal::kEverything);
}

}  // namespace colonnade::access
