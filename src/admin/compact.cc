// VACUUM changes a table in place by what the catalogs say, which is why it runs in no transaction block. compact()
// runs in one, so it must allow for what that transaction has done to the catalogs and may yet take back.
#include "admin/compact.h"

#include "access/cluster.h"
#include "access/vacuum/vacuum.h"
#include "admin/targets.h"

extern "C" {
#include "access/genam.h"
#include "access/table.h"
#include "storage/lmgr.h"
}

namespace colonnade::admin {
namespace {

// Whatever changes a table's columns or files, or drops an index, holds this lock until it commits or is undone.
bool may_be_redefined(Relation table) { return CheckRelationLockedByMe(table, AccessExclusiveLock, false); }

// REINDEX and SET TABLESPACE lock only the index so. A rollback brings back its old file, which we can't clean.
bool has_replaced_index_file(Relation table) {
  bool replaced = false;
  foreach_oid(id, RelationGetIndexList(table)) {
    Relation index = index_open(id, RowExclusiveLock);
    replaced |= index->rd_firstRelfilelocatorSubid != InvalidSubTransactionId;
    index_close(index, NoLock);
  }
  return replaced;
}

}  // namespace

uint64 compact(Relation table) {
  // New files share the fate of the definition, and everyone who would wait for them is waiting already.
  if (may_be_redefined(table)) return access::rewrite_in_order(table, {NIL}, access::Operation::kCompact);

  uint64 rows = 0;
  run_as_owner(table, [&] { rows = access::compact_table(table, !has_replaced_index_file(table)); });
  table_close(table, NoLock);
  return rows;
}

}  // namespace colonnade::admin
