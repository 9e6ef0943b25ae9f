#include <algorithm>
#include <array>

#include "access/dense_updates.h"
#include "access/kept_values.h"
#include "access/order/row_sorter.h"
#include "access/progress.h"
#include "access/row_sample.h"
#include "admin/disorder.h"
#include "admin/move_links.h"
#include "admin/recluster.h"
#include "mvcc/row_write.h"

extern "C" {
#include "access/genam.h"
#include "access/xact.h"
#include "catalog/index.h"
#include "commands/progress.h"
#include "executor/executor.h"
#include "pgstat.h"
#include "storage/predicate.h"
#include "utils/snapmgr.h"
#include "utils/tuplesort.h"
}

namespace colonnade::admin {
namespace {

using access::Phase;
using storage::RowRange;

class Mover {
 public:
  Mover(Relation table, const Disorder& disorder)
      : table_(table),
        disorder_(&disorder),
        buffer_(pg::make<access::InsertBuffer>(CurrentMemoryContext, table, access::header_of_versions(command_), 0)),
        slot_(MakeSingleTupleTableSlot(RelationGetDescr(table), &TTSOpsHeapTuple)),
        key_(pg::make_zeroed<NullableDatum>(disorder.comparer().size())) {}

  // For tuples in order.
  void copy(HeapTuple tuple);
  // Ends the originals, and returns the new rows.
  const pg::Array<RowRange>& finish();
  uint64 count() const { return count_; }

 private:
  size_t end_versions(std::span<const ItemPointerData> originals, std::span<const storage::RowNumber> copies);
  void discard(storage::RowNumber copy) const;

  Relation table_;
  const Disorder* disorder_;
  CommandId command_ = GetCurrentCommandId(true);
  access::InsertBuffer* buffer_;
  TupleTableSlot* slot_;
  access::KeyValues key_;
  size_t parts_before_ = 0;
  uint64 count_ = 0;
  MoveLinks links_;
  pg::Array<RowRange> written_;
};

// Deals with the first few, and returns how many.
size_t Mover::end_versions(std::span<const ItemPointerData> originals, std::span<const storage::RowNumber> copies) {
  storage::LazyGroupReader& groups = mvcc::transient_groups();
  mvcc::Claim claim(table_, originals[0], groups);
  size_t ended = 0;
  while (ended == 0 && claim.acquire({command_, LockTupleExclusive, LockWaitSkip, XLTW_Update}) == TM_Ok)
    ended = try_end_several(claim, command_, mvcc::Ending::kMove, originals, copies);
  claim.release();
  groups.close();
  if (ended == 0) discard(copies[0]);
  for (size_t i = 0; i < ended; ++i) pgstat_count_heap_update(table_, false, true);
  count_ += ended;
  return std::max<size_t>(ended, 1);
}

void Mover::discard(storage::RowNumber copy) const {
  storage::RowHeader header = buffer_->header();
  HeapTupleHeaderSetXmin(header.get(), InvalidTransactionId);
  header->t_ctid = make_tid(copy);
  mvcc::overwrite_header(table_, make_tid(copy), header);
}

void Mover::copy(HeapTuple tuple) {
  CHECK_FOR_INTERRUPTS();
  ExecStoreHeapTuple(tuple, slot_, false);
  slot_getallattrs(slot_);
  // A new group must not span the keys of one that stays.
  disorder_->comparer().read(slot_, key_);
  const size_t parts_before = disorder_->parts_before(key_);
  if (std::exchange(parts_before_, parts_before) != parts_before) buffer_->flush(table_);

  const storage::RowNumber row = buffer_->next_group_rows(table_).begin;
  buffer_->append_moved(table_, slot_->tts_values, slot_->tts_isnull);
  links_.add(tuple->t_self, row);
  if (written_.empty() || written_.back().end != row) written_.push_back({row, row});
  written_.back().end = row + 1;
}

const pg::Array<RowRange>& Mover::finish() {
  ExecDropSingleTupleTableSlot(slot_);
  buffer_->flush(table_);
  links_.sort();
  std::array<ItemPointerData, 4 * storage::kBlockRows> originals;
  std::array<storage::RowNumber, originals.size()> copies;
  for (size_t count = originals.size(); count == originals.size();) {
    for (count = 0; count < originals.size() && links_.next(originals[count], copies[count]);) ++count;
    for (size_t done = 0; done < count;)
      done += end_versions(std::span(originals).first(count).subspan(done), std::span(copies).subspan(done));
  }
  links_.end();
  return written_;
}

// Constraints need no check: until this transaction ends, whoever clashes with a row finds its old version and waits.
void add_index_entries(Relation table, Oid index_id, const pg::Array<RowRange>& ranges) {
  Relation index = index_open(index_id, RowExclusiveLock);
  IndexInfo* info = BuildIndexInfo(index);
  if (info->ii_ReadyForInserts) {
    EState* executor = CreateExecutorState();
    ExprContext* context = GetPerTupleExprContext(executor);
    TupleTableSlot* slot = context->ecxt_scantuple = table_slot_create(table, nullptr);
    ExprState* predicate = ExecPrepareQual(info->ii_Predicate, executor);
    std::array<Datum, INDEX_MAX_KEYS> values;
    std::array<bool, INDEX_MAX_KEYS> nulls;
    for (const RowRange rows : ranges) {
      access::visit_rows(table, SnapshotSelf, rows, 1, slot, [&] {
        ResetExprContext(context);
        if (!ExecQual(predicate, context)) return;
        FormIndexDatum(info, slot, executor, values.data(), nulls.data());
        MemoryContext caller = MemoryContextSwitchTo(GetPerTupleMemoryContext(executor));
        access::compress_for_index(table, index, values.data(), nulls.data());
        MemoryContextSwitchTo(caller);
        index_insert(index, values.data(), nulls.data(), &slot->tts_tid, table, UNIQUE_CHECK_NO, false, info);
      });
    }
    index_insert_cleanup(index, info);
    ExecDropSingleTupleTableSlot(slot);
    FreeExecutorState(executor);
  }
  index_close(index, NoLock);
}

int64 sort_misplaced(Relation table, Snapshot snapshot, const Disorder& disorder, access::RowSorter& sorter) {
  TupleTableSlot* slot = table_slot_create(table, nullptr);
  int64 count = 0;
  access::report_phase(Phase::kSorting, int64(disorder.rows() - disorder.rows_in_place()));
  for (const RowRange rows : disorder.misplaced()) {
    access::visit_rows(table, snapshot, rows, 1, slot, [&] {
      HeapTuple tuple = ExecCopySlotHeapTuple(slot);
      sorter.put(tuple);
      heap_freetuple(tuple);
      access::report_rows_done(++count);
    });
  }
  ExecDropSingleTupleTableSlot(slot);
  tuplesort_performsort(sorter.state());
  return count;
}

uint64 move_misplaced(Relation table, const access::RowOrder& order, Snapshot snapshot, const Disorder& disorder) {
  access::RowSorter sorter(table, order);
  access::report_phase(Phase::kWriting, sort_misplaced(table, snapshot, disorder, sorter));
  Mover mover(table, disorder);
  for (int64 copied = 0; HeapTuple tuple = sorter.next(); access::report_rows_done(++copied)) mover.copy(tuple);
  tuplesort_end(sorter.state());

  const pg::Array<RowRange>& written = mover.finish();
  access::report_phase(Phase::kIndexing, 0);
  foreach_oid(index, RelationGetIndexList(table)) add_index_entries(table, index, written);
  // Those who read a row before it moved have locked only its old TID.
  if (mover.count() > 0) TransferPredicateLocksToHeapRelation(table);
  return mover.count();
}

}  // namespace

uint64 recluster(Relation table, const access::RowOrder& order) {
  pgstat_progress_start_command(PROGRESS_COMMAND_CLUSTER, RelationGetRelid(table));
  pgstat_progress_update_param(PROGRESS_CLUSTER_COMMAND, PROGRESS_CLUSTER_COMMAND_CLUSTER);
  access::report_operation(access::Operation::kRecluster);
  access::report_phase(Phase::kReading, int64(storage::end_row(table)));

  CommandCounterIncrement();
  Snapshot snapshot = RegisterSnapshot(GetTransactionSnapshot());
  const Disorder disorder(table, order, snapshot, 1);
  const uint64 moved = disorder.misplaced().empty() ? 0 : move_misplaced(table, order, snapshot, disorder);
  UnregisterSnapshot(snapshot);
  CommandCounterIncrement();
  pgstat_progress_end_command();
  return moved;
}

}  // namespace colonnade::admin
