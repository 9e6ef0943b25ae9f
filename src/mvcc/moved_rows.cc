// A serializable reader that sees a moved version acts on the state of the mover:
//
//   rolled back  nothing
//   running      it locks the whole table, so any later writer of the copy finds that lock
//   committed    it takes that lock, and lists the table, since someone may have changed the copy already
//
// Just before the commit, each listed table is walked, and a conflict is noted with everyone who has changed it since
// the snapshot. The walk waits until then because a reader holds a leaf. Any end of the transaction empties the list.
#include "mvcc/moved_rows.h"

#include "mvcc/window.h"
#include "pg/boundary.h"
#include "pg/table_kind.h"

extern "C" {
#include "access/heapam.h"
#include "access/relation.h"
#include "access/xact.h"
#include "storage/predicate.h"
#include "storage/procarray.h"
#include "utils/snapmgr.h"
}

namespace colonnade::mvcc {
namespace {

// The tables in which this transaction has read a row whose new version others were already free to change.
List* tables_to_check = NIL;

// Notes a conflict with whoever has updated or deleted a version, whether or not the snapshot sees that version.
class ChangeJudge final : public Judge {
 public:
  explicit ChangeJudge(Relation table) : table_(table) {}

  Verdict judge(HeapTuple header, Buffer buffer, bool /*values_in_group*/) override {
    // Any other version is unchanged, or may be dead, and the server asserts that a visible one is not.
    const HTSV_Result state = HeapTupleSatisfiesVacuum(header, TransactionXmin, buffer);
    if (state == HEAPTUPLE_RECENTLY_DEAD || state == HEAPTUPLE_DELETE_IN_PROGRESS) {
      HeapCheckForSerializableConflictOut(true, table_, header, buffer, snapshot_);
    }
    return kLeaveOut;
  }

 private:
  Relation table_;
  Snapshot snapshot_ = GetTransactionSnapshot();
};

void conflict_with_changers(Relation table) {
  ChangeJudge judge(table);
  WindowReader windows(table, judge);
  for (storage::RowRange rows{storage::kFirstRow, storage::end_row(table)}; !rows.empty();) {
    rows.begin = windows.read(rows).rows.end;
  }
  windows.release();
  windows.groups().destroy();
}

void on_transaction(XactEvent event, void* /*argument*/) {
  List* tables = std::exchange(tables_to_check, NIL);
  if (event != XACT_EVENT_PRE_COMMIT && event != XACT_EVENT_PARALLEL_PRE_COMMIT && event != XACT_EVENT_PRE_PREPARE) {
    return;
  }
  foreach_oid(id, tables) {
    Relation table = try_relation_open(id, AccessShareLock);
    if (table == nullptr) continue;
    if (pg::is_colonnade(table)) conflict_with_changers(table);
    relation_close(table, NoLock);
  }
}

}  // namespace

void note_read_of_moved(Relation table, HeapTupleHeader header, Snapshot snapshot) {
  if (!CheckForSerializableConflictOutNeeded(table, snapshot)) return;
  if (list_member_oid(tables_to_check, RelationGetRelid(table))) return;
  const TransactionId mover = HeapTupleHeaderGetUpdateXid(header);
  if (!TransactionIdIsInProgress(mover) && !TransactionIdDidCommit(mover)) return;

  PredicateLockRelation(table, snapshot);
  if (TransactionIdIsInProgress(mover)) return;  // Then every change of the new version comes after that lock.
  MemoryContext caller = MemoryContextSwitchTo(TopTransactionContext);
  tables_to_check = lappend_oid(tables_to_check, RelationGetRelid(table));
  MemoryContextSwitchTo(caller);
}

void install_moved_row_checks() { RegisterXactCallback(kCallback<on_transaction>, nullptr); }

}  // namespace colonnade::mvcc
