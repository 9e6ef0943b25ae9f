#include "access/cluster.h"

#include "access/slot.h"
#include "access/table_rewrite.h"
#include "access/table_scan.h"

extern "C" {
#include "access/genam.h"
#include "access/heapam.h"
#include "access/xact.h"
#include "commands/cluster.h"
#include "commands/progress.h"
#include "pgstat.h"
#include "utils/snapmgr.h"
#include "utils/tuplesort.h"
}

namespace colonnade::access {
namespace {

struct Request {
  Oid table;
  RowOrder order;
  Operation operation;
  uint64 live_rows = 0;
};

// The server's rewrite has no room for an argument of ours.
Request* current_request = nullptr;

Request* request_for(Relation table) {
  return current_request != nullptr && current_request->table == RelationGetRelid(table) ? current_request : nullptr;
}

class FateJudge final : public mvcc::Judge {
 public:
  static constexpr mvcc::Verdict kRecentlyDead = 2;
  static constexpr mvcc::Verdict kDead = 3;

  explicit FateJudge(TransactionId oldest_xmin) : oldest_xmin_(oldest_xmin) {}

  mvcc::Verdict judge(HeapTuple header, Buffer buffer, bool /*values_in_group*/) override {
    switch (HeapTupleSatisfiesVacuum(header, oldest_xmin_, buffer)) {
      case HEAPTUPLE_DEAD: return kDead;
      case HEAPTUPLE_RECENTLY_DEAD:
      case HEAPTUPLE_DELETE_IN_PROGRESS: return kRecentlyDead;
      default: return mvcc::kTake;
    }
  }

 private:
  TransactionId oldest_xmin_;
};

// Reads the old table, in the order of an index or its own, and passes on what must be kept.
struct Copying {
  void read_table();
  void read_by_index(Relation index);
  void take(mvcc::Verdict fate);
  void write(HeapTuple tuple);
  void write_sorted();

  Relation table;
  TupleTableSlot* slot;
  FateJudge judge;
  TableRewrite rewrite;
  Tuplesortstate* index_sort = nullptr;
  RowSorter* sorter = nullptr;
  int64 kept = 0;
  int64 written = 0;
  int64 removed = 0;
  int64 recently_dead = 0;
};

void Copying::take(mvcc::Verdict fate) {
  CHECK_FOR_INTERRUPTS();
  if (fate == FateJudge::kDead) {
    ++removed;
    return;
  }
  if (fate == FateJudge::kRecentlyDead) ++recently_dead;
  pgstat_progress_update_param(PROGRESS_CLUSTER_HEAP_TUPLES_SCANNED, ++kept);
  HeapTuple tuple = ExecCopySlotHeapTuple(slot);
  if (index_sort != nullptr) {
    tuplesort_putheaptuple(index_sort, tuple);
  } else if (sorter != nullptr) {
    sorter->put(tuple);
  } else {
    write(tuple);
  }
  heap_freetuple(tuple);
}

void Copying::write(HeapTuple tuple) {
  rewrite.add(tuple);
  pgstat_progress_update_param(PROGRESS_CLUSTER_HEAP_TUPLES_WRITTEN, ++written);
}

void Copying::write_sorted() {
  if (index_sort == nullptr && sorter == nullptr) return;
  pgstat_progress_update_param(PROGRESS_CLUSTER_PHASE, PROGRESS_CLUSTER_PHASE_SORT_TUPLES);
  report_phase(Phase::kSorting, kept);
  Tuplesortstate* sort = sorter != nullptr ? sorter->state() : index_sort;
  tuplesort_performsort(sort);
  pgstat_progress_update_param(PROGRESS_CLUSTER_PHASE, PROGRESS_CLUSTER_PHASE_WRITE_NEW_HEAP);
  report_phase(Phase::kWriting, kept);
  while (HeapTuple tuple = sorter != nullptr ? sorter->next() : tuplesort_getheaptuple(sort, true)) {
    CHECK_FOR_INTERRUPTS();
    write(tuple);
    report_rows_done(written);
  }
  tuplesort_end(sort);
}

void Copying::read_table() {
  const storage::RowNumber end = storage::end_row(table);
  pgstat_progress_update_param(PROGRESS_CLUSTER_PHASE, PROGRESS_CLUSTER_PHASE_SEQ_SCAN_HEAP);
  pgstat_progress_update_param(PROGRESS_CLUSTER_TOTAL_HEAP_BLKS, storage::blocks_up_to(end));
  report_phase(Phase::kReading, int64(end - storage::kFirstRow));
  RangeWalk walk(table, judge, mvcc::RowCursor::Order::kLikeHeap);
  walk.start({storage::kFirstRow, end});
  while (const mvcc::CursorRow* row = walk.next()) {
    pgstat_progress_update_param(PROGRESS_CLUSTER_HEAP_BLKS_SCANNED, storage::block_of(row->row) + 1);
    report_rows_done(int64(row->row));
    store_cursor_row(slot, table, *row);
    take(row->verdict);
  }
  walk.end();
}

void Copying::read_by_index(Relation index) {
  pgstat_progress_update_param(PROGRESS_CLUSTER_PHASE, PROGRESS_CLUSTER_PHASE_INDEX_SCAN_HEAP);
  pgstat_progress_update_param(PROGRESS_CLUSTER_INDEX_RELID, RelationGetRelid(index));
  IndexScanDesc scan = index_beginscan(table, index, SnapshotAny, nullptr, 0, 0);
  index_rescan(scan, nullptr, 0, nullptr, 0);
  mvcc::RowLookup lookup(table);
  while (index_getnext_slot(scan, ForwardScanDirection, slot)) {
    if (scan->xs_recheck) elog(ERROR, "CLUSTER does not support lossy index conditions");
    lookup.lock(storage::row_of(slot->tts_tid), BUFFER_LOCK_SHARE, slot_groups(slot));
    HeapTupleData header = lookup.probe(lookup.find(storage::generation_of(slot->tts_tid)).value());
    const mvcc::Verdict fate = judge.judge(&header, lookup.leaf(), false);
    lookup.unlock();
    take(fate);
  }
  lookup.release();
  index_endscan(scan);
}

}  // namespace

void relation_copy_for_cluster(Relation old_table, Relation new_table, Relation index, bool use_sort,
                               TransactionId oldest_xmin, TransactionId* xid_cutoff, MultiXactId* multi_cutoff,
                               double* rows, double* rows_removed, double* rows_recently_dead) {
  Copying copying{old_table, table_slot_create(old_table, nullptr), FateJudge(oldest_xmin),
                  TableRewrite(old_table, new_table, *xid_cutoff, *multi_cutoff)};
  Request* request = request_for(old_table);
  if (request != nullptr) report_operation(request->operation);
  const RowOrder order = request != nullptr ? request->order : declared_order(old_table);
  if (use_sort) {
    copying.index_sort =
        tuplesort_begin_cluster(RelationGetDescr(old_table), index, maintenance_work_mem, nullptr, TUPLESORT_NONE);
  } else if (index == nullptr && order.keys != NIL) {
    copying.sorter = pg::make<RowSorter>(CurrentMemoryContext, old_table, order);
  }

  if (index != nullptr && !use_sort) {
    copying.read_by_index(index);
  } else {
    copying.read_table();
  }
  ExecDropSingleTupleTableSlot(copying.slot);
  copying.write_sorted();
  copying.rewrite.finish();
  report_phase(Phase::kIndexing, 0);
  if (request != nullptr) request->live_rows = copying.kept - copying.recently_dead;
  *rows += double(copying.kept);
  *rows_removed += double(copying.removed);
  *rows_recently_dead += double(copying.recently_dead);
}

uint64 rewrite_in_order(Relation table, const RowOrder& order, Operation operation) {
  Request request{RelationGetRelid(table), order, operation};
  Request* outer = std::exchange(current_request, &request);
  ClusterParams parameters{};
  PG_TRY();
  cluster_rel(table, InvalidOid, &parameters);
  PG_FINALLY();
  current_request = outer;
  PG_END_TRY();
  CommandCounterIncrement();
  return request.live_rows;
}

}  // namespace colonnade::access
