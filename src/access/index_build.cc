#include <array>

#include "access/index_build.h"
#include "access/kept_values.h"
#include "access/pending_inserts.h"
#include "access/scan_columns.h"
#include "access/slot.h"
#include "access/table_scan.h"

extern "C" {
#include "access/genam.h"
#include "access/heapam.h"
#include "access/xact.h"
#include "commands/progress.h"
#include "executor/executor.h"
#include "optimizer/optimizer.h"
#include "pgstat.h"
#include "storage/procarray.h"
#include "utils/snapmgr.h"
#include "utils/tuplesort.h"
}

namespace colonnade::access {
namespace {

using mvcc::RowCursor;
using mvcc::Verdict;

// Takes each row that someone may still see. A build holds a lock that keeps other writers out, except for BRIN's
// summaries, which take every version that is not dead.
class BuildJudge final : public mvcc::Judge {
 public:
  static constexpr Verdict kEnded = 2;  // To be indexed, but left out of uniqueness checks.

  BuildJudge(Relation table, IndexInfo* info, bool any_visible)
      : info_(info), any_visible_(any_visible), oldest_xmin_(GetOldestNonRemovableTransactionId(table)) {}

  Verdict judge(HeapTuple header, Buffer buffer, bool /*values_in_group*/) override {
    const HTSV_Result state = HeapTupleSatisfiesVacuum(header, oldest_xmin_, buffer);
    if (state == HEAPTUPLE_DEAD) return mvcc::kLeaveOut;
    if (state == HEAPTUPLE_LIVE || state == HEAPTUPLE_INSERT_IN_PROGRESS) return mvcc::kTake;
    if (any_visible_ || !HeapTupleIsHotUpdated(header)) return kEnded;
    // The row gets one entry, for its last version, which an older snapshot must then not use.
    info_->ii_BrokenHotChain = true;
    return mvcc::kLeaveOut;
  }

 private:
  IndexInfo* info_;
  bool any_visible_;
  TransactionId oldest_xmin_;
};

// Computes the index's values for rows, and decodes only the columns that they and the predicate need.
class IndexValues {
 public:
  IndexValues(Relation table, Relation index, IndexInfo* info, bool progress);

  // False if the index leaves the row out.
  bool compute(const mvcc::CursorRow& row);
  Datum* values() { return values_.data(); }
  bool* nulls() { return nulls_.data(); }
  void end();

 private:
  Relation table_;
  Relation index_;
  IndexInfo* info_;
  bool progress_;
  BlockNumber block_ = InvalidBlockNumber;
  EState* executor_ = CreateExecutorState();
  TupleTableSlot* slot_;
  ExprState* predicate_;
  std::array<Datum, INDEX_MAX_KEYS> values_;
  std::array<bool, INDEX_MAX_KEYS> nulls_;
};

IndexValues::IndexValues(Relation table, Relation index, IndexInfo* info, bool progress)
    : table_(table),
      index_(index),
      info_(info),
      progress_(progress),
      slot_(table_slot_create(table, nullptr)),
      predicate_(ExecPrepareQual(info->ii_Predicate, executor_)) {
  GetPerTupleExprContext(executor_)->ecxt_scantuple = slot_;
  limit_to_columns_of(slot_, scan_using({info->ii_IndexAttrNumbers, size_t(info->ii_NumIndexAttrs)},
                                        list_concat_copy(info->ii_Expressions, info->ii_Predicate)));
  if (progress)
    pgstat_progress_update_param(PROGRESS_SCAN_BLOCKS_TOTAL, storage::blocks_up_to(storage::end_row(table)));
}

bool IndexValues::compute(const mvcc::CursorRow& row) {
  if (std::exchange(block_, storage::block_of(row.row)) != storage::block_of(row.row)) {
    CHECK_FOR_INTERRUPTS();
    if (progress_) pgstat_progress_update_param(PROGRESS_SCAN_BLOCKS_DONE, block_);
  }
  pgstat_count_heap_getnext(table_);
  ResetPerTupleExprContext(executor_);
  store_cursor_row(slot_, table_, row);
  if (!ExecQual(predicate_, GetPerTupleExprContext(executor_))) return false;
  FormIndexDatum(info_, slot_, executor_, values_.data(), nulls_.data());
  MemoryContext caller = MemoryContextSwitchTo(GetPerTupleMemoryContext(executor_));
  compress_for_index(table_, index_, values_.data(), nulls_.data());
  MemoryContextSwitchTo(caller);
  return true;
}

void IndexValues::end() {
  if (progress_)
    pgstat_progress_update_param(PROGRESS_SCAN_BLOCKS_DONE, storage::blocks_up_to(storage::end_row(table_)));
  ExecDropSingleTupleTableSlot(slot_);
  FreeExecutorState(executor_);
  // They were in the executor's memory.
  info_->ii_ExpressionsState = NIL;
  info_->ii_PredicateState = nullptr;
}

storage::RowRange rows_of_blocks(Relation table, BlockNumber first, BlockNumber count) {
  const storage::RowNumber begin = storage::first_row_of(first);
  return {begin, std::min(storage::end_row(table), begin + uint64_t{count} * storage::kBlockRows)};
}

// The sorted TIDs that an index has already.
class IndexedRows {
 public:
  explicit IndexedRows(Tuplesortstate* sorted) : sorted_(sorted) { advance(); }

  // For ascending rows.
  bool contains(storage::RowNumber row) {
    while (next_ < row) advance();
    return next_ == row;
  }

 private:
  void advance() {
    Datum encoded = 0;
    bool is_null = false;
    next_ = storage::kRowLimit;
    if (!tuplesort_getdatum(sorted_, true, false, &encoded, &is_null, nullptr)) return;
    ItemPointerData tid;
    itemptr_decode(&tid, DatumGetInt64(encoded));
    next_ = storage::row_of(tid);
  }

  Tuplesortstate* sorted_;
  storage::RowNumber next_{};
};

}  // namespace

double index_build_range_scan(Relation table, Relation index, IndexInfo* info, bool /*allow_sync*/, bool any_visible,
                              bool progress, BlockNumber first_block, BlockNumber block_count,
                              IndexBuildCallback callback, void* callback_state, TableScanDesc scan) {
  Snapshot own_snapshot = scan == nullptr && info->ii_Concurrent ? RegisterSnapshot(GetTransactionSnapshot()) : nullptr;
  if (scan == nullptr) scan = table_beginscan(table, own_snapshot != nullptr ? own_snapshot : SnapshotAny, 0, nullptr);

  BuildJudge build_judge(table, info, any_visible);
  mvcc::Judge* judge = &build_judge;
  if (IsMVCCSnapshot(scan->rs_snapshot)) judge = &table_scan_of(scan).judge;
  RangeWalk walk(table, *judge, RowCursor::Order::kRowNumber);
  if (scan->rs_parallel != nullptr) {
    walk.start(shared_position_of(scan->rs_parallel));
  } else {
    walk.start(rows_of_blocks(table, first_block, block_count));
  }

  IndexValues values(table, index, info, progress);
  double live_rows = 0;
  while (const mvcc::CursorRow* row = walk.next()) {
    const bool alive = row->verdict == mvcc::kTake;
    live_rows += alive ? 1 : 0;
    ItemPointerData tid = make_tid(row->row);
    if (values.compute(*row)) callback(index, &tid, values.values(), values.nulls(), alive, callback_state);
  }
  values.end();
  walk.end();
  table_endscan(scan);
  if (own_snapshot != nullptr) UnregisterSnapshot(own_snapshot);
  return live_rows;
}

void index_validate_scan(Relation table, Relation index, IndexInfo* info, Snapshot snapshot,
                         ValidateIndexState* state) {
  mvcc::SnapshotJudge judge(table, snapshot);
  RangeWalk walk(table, judge, RowCursor::Order::kRowNumber);
  walk.start({storage::kFirstRow, storage::end_row(table)});
  IndexedRows indexed(state->tuplesort);
  IndexValues values(table, index, info, true);

  while (const mvcc::CursorRow* row = walk.next()) {
    state->htups += 1;
    if (indexed.contains(row->row) || !values.compute(*row)) continue;
    ItemPointerData tid = make_tid(row->row);
    index_insert(index, values.values(), values.nulls(), &tid, table,
                 info->ii_Unique ? UNIQUE_CHECK_YES : UNIQUE_CHECK_NO, false, info);
    state->tups_inserted += 1;
  }
  values.end();
  walk.end();
}

}  // namespace colonnade::access
