#include "pg/options/stored.h"

#include "pg/options/definitions.h"

extern "C" {
#include "access/genam.h"
#include "access/htup_details.h"
#include "access/reloptions.h"
#include "access/table.h"
#include "catalog/indexing.h"
#include "catalog/partition.h"
#include "storage/lmgr.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
}

namespace colonnade::pg {
namespace {

enum class Whose { kOurs, kPostgres };

List* options_in(HeapTuple class_row, Whose whose) {
  bool is_null = false;
  const Datum array = SysCacheGetAttr(RELOID, class_row, Anum_pg_class_reloptions, &is_null);
  List* options = NIL;
  foreach_node(DefElem, option, is_null ? NIL : untransformRelOptions(array)) {
    if (is_table_option(option) == (whose == Whose::kOurs)) options = lappend(options, option);
  }
  return options;
}

}  // namespace

List* stored_options(Oid table) {
  HeapTuple row = SearchSysCache1(RELOID, ObjectIdGetDatum(table));
  if (row == nullptr) return NIL;  // Ancestors are not locked.
  List* options = options_in(row, Whose::kOurs);
  ReleaseSysCache(row);
  return options;
}

void store_options(Oid table, List* options) {
  Relation pg_class = table_open(RelationRelationId, RowExclusiveLock);
  HeapTuple old_row = SearchSysCacheLockedCopy1(RELOID, ObjectIdGetDatum(table));
  if (old_row == nullptr) elog(ERROR, "cache lookup failed for relation %u", table);

  List* all = list_concat(options_in(old_row, Whose::kPostgres), options);
  const int column = Anum_pg_class_reloptions;
  const Datum array = transformRelOptions(0, all, nullptr, nullptr, false, false);
  const bool is_null = all == NIL;
  HeapTuple new_row = heap_modify_tuple_by_cols(old_row, RelationGetDescr(pg_class), 1, &column, &array, &is_null);
  CatalogTupleUpdate(pg_class, &old_row->t_self, new_row);

  UnlockTuple(pg_class, &old_row->t_self, InplaceUpdateTupleLock);
  table_close(pg_class, RowExclusiveLock);
}

void remove_options_of_partitioned_tables() {
  List* tables = NIL;
  Relation pg_class = table_open(RelationRelationId, AccessShareLock);
  SysScanDesc scan = systable_beginscan(pg_class, InvalidOid, false, nullptr, 0, nullptr);
  while (HeapTuple row = systable_getnext(scan)) {
    const auto* table = static_cast<Form_pg_class>(GETSTRUCT(row));
    if (table->relkind == RELKIND_PARTITIONED_TABLE && options_in(row, Whose::kOurs) != NIL) {
      tables = lappend_oid(tables, table->oid);
    }
  }
  systable_endscan(scan);
  table_close(pg_class, AccessShareLock);

  foreach_oid(table, tables) {
    LockRelationOid(table, ShareUpdateExclusiveLock);
    if (stored_options(table) != NIL) store_options(table, NIL);
  }
}

List* option_sources(Oid table) {
  return lcons_oid(table, get_rel_relispartition(table) ? get_partition_ancestors(table) : NIL);
}

DefElem* find_option(List* options, const char* name) {
  foreach_node(DefElem, option, options) {
    if (strcmp(option->defname, name) == 0) return option;
  }
  return nullptr;
}

}  // namespace colonnade::pg
