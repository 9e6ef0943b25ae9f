#include "nodes/moved_partition.h"

#include <utility>

#include "nodes/wrapper.h"

extern "C" {
#include "access/htup_details.h"
#include "catalog/partition.h"
#include "catalog/pg_foreign_table.h"
#include "catalog/pg_inherits.h"
#include "commands/defrem.h"
#include "foreign/foreign.h"
#include "utils/builtins.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
}

namespace colonnade::nodes {
namespace {

// The servers that have moved partitions, in TopMemoryContext.
List* servers_in_use = NIL;
bool knows_servers_in_use = false;

void forget_servers_in_use(Datum /*argument*/, int /*cache*/, uint32 /*hash*/) { knows_servers_in_use = false; }

char* table_option(Oid table, const char* name) { return option_value(GetForeignTable(table)->options, name); }

bool names_a_column_on_node(Oid table) {
  for (AttrNumber column = 1; get_attname(table, column, true) != nullptr; ++column) {
    if (option_value(GetForeignColumnOptions(table, column), "column_name") != nullptr) return true;
  }
  return false;
}

bool has_options_of_a_move(Oid table) {
  if (!SearchSysCacheExists1(FOREIGNTABLEREL, ObjectIdGetDatum(table))) return false;
  const ForeignServer* server = GetForeignServer(GetForeignTable(table)->serverid);
  return (is_from_add_node(server->serverid) || node_has_constraints(table)) &&
         is_postgres_fdw(GetForeignDataWrapper(server->fdwid)->fdwhandler) && schema_on_node(table) != nullptr &&
         table_option(table, "table_name") != nullptr && names_a_column_on_node(table);
}

List* servers_with_moved_partitions() {
  static bool is_watching = false;
  if (!std::exchange(is_watching, true)) {
    for (const int cache : {RELOID, FOREIGNTABLEREL, FOREIGNSERVEROID}) {
      CacheRegisterSyscacheCallback(cache, forget_servers_in_use, 0);
    }
  }
  if (!knows_servers_in_use) {
    List* servers = NIL;
    List* tables = all_moved();
    foreach_oid(table, tables) servers = list_append_unique_oid(servers, GetForeignServerIdByRelId(table));
    MemoryContext outer = MemoryContextSwitchTo(TopMemoryContext);
    list_free(std::exchange(servers_in_use, list_copy(servers)));
    MemoryContextSwitchTo(outer);
    knows_servers_in_use = true;
  }
  return servers_in_use;
}

}  // namespace

char* option_value(List* options, const char* name) {
  foreach_node(DefElem, option, options) {
    if (strcmp(option->defname, name) == 0) return defGetString(option);
  }
  return nullptr;
}

bool is_from_add_node(Oid server) {
  const char* settings = option_value(GetForeignServer(server)->options, "options");
  return settings != nullptr && strstr(settings, "colonnade.fetch_bytes") != nullptr;
}

bool has_moved_partitions(Oid server) { return list_member_oid(servers_with_moved_partitions(), server); }

bool has_moved_partitions() { return servers_with_moved_partitions() != NIL; }

bool is_moved(Oid table) {
  return has_options_of_a_move(table) && (get_rel_relispartition(table) || node_has_constraints(table));
}

bool node_has_constraints(Oid table) {
  const char* updatable = table_option(table, "updatable");
  return updatable != nullptr && strcmp(updatable, "tRUE") == 0;
}

List* moved_within(Oid table) {
  const bool has_partitions = get_rel_relkind(table) == RELKIND_PARTITIONED_TABLE;
  List* tables = has_partitions ? find_all_inheritors(table, NoLock, nullptr) : list_make1_oid(table);
  List* moved = NIL;
  foreach_oid(member, tables) {
    if (is_moved(member)) moved = lappend_oid(moved, member);
  }
  return moved;
}

List* moved_once_attached(Oid table) {
  return has_options_of_a_move(table) ? list_make1_oid(table) : moved_within(table);
}

List* all_moved() {
  List* moved = NIL;
  Relation catalog = table_open(ForeignTableRelationId, AccessShareLock);
  SysScanDesc scan = systable_beginscan(catalog, InvalidOid, false, nullptr, 0, nullptr);
  while (HeapTuple row = systable_getnext(scan)) {
    const Oid table = reinterpret_cast<Form_pg_foreign_table>(GETSTRUCT(row))->ftrelid;
    if (is_moved(table)) moved = lappend_oid(moved, table);
  }
  systable_endscan(scan);
  table_close(catalog, AccessShareLock);
  return moved;
}

List* with_ancestors(Oid table) {
  return lcons_oid(table, get_rel_relispartition(table) ? get_partition_ancestors(table) : NIL);
}

char* name_here(Oid table) {
  return quote_qualified_identifier(get_namespace_name(get_rel_namespace(table)), get_rel_name(table));
}

char* schema_on_node(Oid table) { return table_option(table, "schema_name"); }

char* name_on_node(Oid table) {
  return quote_qualified_identifier(schema_on_node(table), table_option(table, "table_name"));
}

char* column_on_node(Oid table, AttrNumber column) {
  char* name = option_value(GetForeignColumnOptions(table, column), "column_name");
  return name != nullptr ? name : get_attname(table, column, false);
}

void refuse_if_renamed(Oid table, AttrNumber column, const char* action) {
  const char* name = get_attname(table, column, false);
  if (strcmp(name, column_on_node(table, column)) == 0) return;
  ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
          errmsg("cannot %s partition \"%s\", which is on a node", action, get_rel_name(table)),
          errdetail("Column \"%s\" is called \"%s\" there.", name, column_on_node(table, column)),
          errhint("Rename it on the node, and set its option column_name."));
}

}  // namespace colonnade::nodes
