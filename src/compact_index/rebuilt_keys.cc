#include "compact_index/rebuilt_keys.h"

#include <algorithm>
#include <span>

#include "compact_index/conversion.h"
#include "compact_index/ddl.h"
#include "pg/index_kind.h"

extern "C" {
#include "access/genam.h"
#include "access/relation.h"
#include "access/reloptions.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/indexing.h"
#include "catalog/pg_inherits.h"
#include "commands/tablecmds.h"
#include "nodes/makefuncs.h"
#include "storage/lmgr.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
}

namespace colonnade::compact_index {
namespace {

bool rebuilds_column(const AlterTableCmd& command) {
  return command.subtype == AT_AlterColumnType || command.subtype == AT_SetExpression;
}

void set_option(Oid index, bool is_set) {
  Relation pg_class = table_open(RelationRelationId, RowExclusiveLock);
  HeapTuple old_row = SearchSysCacheLockedCopy1(RELOID, ObjectIdGetDatum(index));
  const int column = Anum_pg_class_reloptions;
  const Datum options = transformRelOptions(0, lappend(NIL, makeDefElem(pstrdup(kCompactOption), nullptr, -1)), nullptr,
                                            nullptr, false, false);
  const bool is_null = !is_set;
  CatalogTupleUpdate(pg_class, &old_row->t_self,
                     heap_modify_tuple_by_cols(old_row, RelationGetDescr(pg_class), 1, &column, &options, &is_null));
  UnlockTuple(pg_class, &old_row->t_self, InplaceUpdateTupleLock);
  table_close(pg_class, RowExclusiveLock);
  CommandCounterIncrement();
}

// ALTER TYPE changes the tables of that type.
List* tables_named_by(Oid relation) {
  if (get_rel_relkind(relation) != RELKIND_COMPOSITE_TYPE) return lappend_oid(NIL, relation);
  ScanKeyData key;
  ScanKeyInit(&key, Anum_pg_class_reloftype, BTEqualStrategyNumber, F_OIDEQ,
              ObjectIdGetDatum(get_rel_type_id(relation)));
  Relation pg_class = table_open(RelationRelationId, AccessShareLock);
  SysScanDesc scan = systable_beginscan(pg_class, InvalidOid, false, nullptr, 1, &key);
  List* tables = NIL;
  while (HeapTuple row = systable_getnext(scan))
    tables = lappend_oid(tables, reinterpret_cast<Form_pg_class>(GETSTRUCT(row))->oid);
  systable_endscan(scan);
  table_close(pg_class, AccessShareLock);
  return tables;
}

List* compact_indexes_of(Oid id) {
  Relation table = try_relation_open(id, AccessExclusiveLock);
  if (table == nullptr) return NIL;
  List* found = NIL;
  foreach_oid(index, RelationGetIndexList(table)) {
    if (pg::is_compact_method(get_rel_relam(index))) found = lappend_oid(found, index);
  }
  relation_close(table, NoLock);
  return found;
}

bool has_column(Oid id, const char* name) {
  Relation index = index_open(id, AccessExclusiveLock);
  const FormData_pg_index& form = *index->rd_index;
  const bool is_found =
      std::ranges::count(std::span(form.indkey.values, form.indnatts), get_attnum(form.indrelid, name)) > 0;
  index_close(index, NoLock);
  return is_found;
}

}  // namespace

void RebuiltKeys::release_keys_of(Oid table, const List* commands) {
  foreach_oid(index, compact_indexes_of(table)) {
    if (get_rel_relispartition(index) || !OidIsValid(get_index_constraint(index))) continue;
    const char* name = get_rel_name(index);
    bool is_rebuilt = false;
    bool is_dropped = false;
    foreach_node(AlterTableCmd, command, commands) {
      is_rebuilt |= rebuilds_column(*command) && has_column(index, command->name);
      is_dropped |= command->subtype == AT_DropColumn
                        ? has_column(index, command->name)
                        : command->subtype == AT_DropConstraint && strcmp(command->name, name) == 0;
    }
    if (!is_rebuilt) continue;
    set_option(index, false);
    // A constraint of that name is dropped only from the statement's own table.
    keys_.push_back({table, index, is_dropped && table == linitial_oid(tables_) ? nullptr : name});
  }
}

void RebuiltKeys::release(AlterTableStmt* statement) {
  bool rebuilds = false;
  foreach_node(AlterTableCmd, command, statement->cmds) rebuilds |= rebuilds_column(*command);
  const Oid named = rebuilds && !XactReadOnly ? AlterTableLookupRelation(statement, AccessExclusiveLock) : InvalidOid;
  foreach_oid(root, OidIsValid(named) ? tables_named_by(named) : NIL) {
    const bool recurses = statement->relation->inh || root != named;
    tables_ = list_concat(tables_,
                          recurses ? find_all_inheritors(root, AccessExclusiveLock, nullptr) : lappend_oid(NIL, root));
  }
  foreach_oid(table, tables_) release_keys_of(table, statement->cmds);
}

void RebuiltKeys::restore() const {
  if (tables_ == NIL) return;
  CommandCounterIncrement();
  for (const Key& key : keys_) {
    const Oid index = key.name == nullptr ? InvalidOid : get_relname_relid(key.name, get_rel_namespace(key.table));
    if (get_rel_relkind(key.index) != '\0') {
      set_option(key.index, true);
    } else if (OidIsValid(index) && get_rel_relam(index) == BTREE_AM_OID) {
      Relation rebuilt = index_open(index, AccessExclusiveLock);
      check_order(rebuilt);
      index_close(rebuilt, NoLock);
      convert_index(index);
    }
  }
  // The server keeps the file of another index where the new type takes the same class, which may not be its own.
  foreach_oid(table, tables_) {
    foreach_oid(id, compact_indexes_of(table)) {
      Relation index = index_open(id, AccessShareLock);
      check_order(index);
      index_close(index, NoLock);
    }
  }
}

}  // namespace colonnade::compact_index
