// colonnade.compact_keys(). Server-style.
#include "compact_index/conversion.h"
#include "compact_index/ddl.h"
#include "pg/boundary.h"
#include "pg/index_kind.h"

extern "C" {
#include "access/genam.h"
#include "access/table.h"
#include "catalog/objectaddress.h"
#include "catalog/pg_am_d.h"
#include "catalog/pg_inherits.h"
#include "commands/tablecmds.h"
#include "storage/lmgr.h"
#include "tcop/utility.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
}

namespace colonnade::admin {
namespace {

void require_owner(Oid table) {
  if (!object_ownercheck(RelationRelationId, table, GetUserId()))
    aclcheck_error(ACLCHECK_NOT_OWNER, get_relkind_objtype(get_rel_relkind(table)), get_rel_name(table));
}

// One that belongs to a partitioned table's index goes with that.
bool is_to_be_converted(Oid id, bool is_of_named_table, bool to_compact) {
  Relation index = index_open(id, AccessExclusiveLock);
  const FormData_pg_class& form = *index->rd_rel;
  const bool is_candidate = (to_compact ? form.relam == BTREE_AM_OID : pg::is_compact_method(form.relam)) &&
                            (is_of_named_table || !form.relispartition);
  const char* reason = !is_candidate         ? nullptr
                       : form.relispartition ? "It belongs to an index of the partitioned table."
                                             : compact_index::reason_to_keep(index);
  if (reason != nullptr)
    ereport(NOTICE, errmsg("index \"%s\" stays as it is", RelationGetRelationName(index)),
            errdetail_internal("%s", reason));
  index_close(index, NoLock);
  return is_candidate && reason == nullptr;
}

Datum compact_keys(FunctionCallInfo fcinfo) {
  const Oid named = PG_GETARG_OID(0);
  const bool to_compact = PG_GETARG_BOOL(1);
  PreventCommandIfReadOnly("colonnade.compact_keys()");
  PreventCommandIfParallelMode("colonnade.compact_keys()");
  require_owner(named);
  LockRelationOid(named, AccessExclusiveLock);
  const bool is_partitioned = get_rel_relkind(named) == RELKIND_PARTITIONED_TABLE;
  List* indexes = NIL;
  foreach_oid(id, is_partitioned ? find_all_inheritors(named, AccessExclusiveLock, nullptr) : lappend_oid(NIL, named)) {
    Relation table = table_open(id, NoLock);
    require_owner(id);
    CheckTableNotInUse(table, "colonnade.compact_keys()");
    if (RELATION_IS_OTHER_TEMP(table))
      ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED), errmsg("cannot alter temporary tables of other sessions"));
    const char kind = table->rd_rel->relkind;
    if (to_compact && kind != RELKIND_PARTITIONED_TABLE && (kind != RELKIND_FOREIGN_TABLE || id == named))
      compact_index::check_compactable(table);
    foreach_oid(index, RelationGetIndexList(table)) {
      if (is_to_be_converted(index, id == named, to_compact)) indexes = lappend_oid(indexes, index);
    }
    table_close(table, NoLock);
  }
  foreach_oid(index, indexes) compact_index::convert_index(index);
  PG_RETURN_INT32(list_length(indexes));
}

}  // namespace
}  // namespace colonnade::admin

COLONNADE_SQL_FUNCTION(colonnade_compact_keys, colonnade::admin::compact_keys)
