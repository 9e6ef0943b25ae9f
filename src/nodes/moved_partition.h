// Which foreign tables are moved partitions, and what they are called on their nodes. Server-style.
//
// They are known by their options alone, which pg_dump keeps.
#pragma once

#include "pg/server.h"

extern "C" {
#include "access/genam.h"
#include "access/stratnum.h"
#include "access/table.h"
#include "utils/fmgroids.h"
}

namespace colonnade::nodes {

// Whether a foreign server has the setting that colonnade.add_node() gives it.
bool is_from_add_node(Oid server);

bool has_moved_partitions(Oid server);
bool has_moved_partitions();

// True also after it has been detached, if node_has_constraints().
bool is_moved(Oid table);

// Whether the node is known to have the table's constraints, which the option `updatable 'tRUE'` says. postgres_fdw
// takes no option of ours, and this spelling tells a move from a table that its user made updatable. Version 0.1 sent
// no constraint that came after the move.
bool node_has_constraints(Oid table);

// The table and the partitions below it that are moved. Takes no locks.
List* moved_within(Oid table);
// The same for a table that is about to become a partition.
List* moved_once_attached(Oid table);
List* all_moved();

// The table, then its parent and so on.
List* with_ancestors(Oid table);

// The value in a list of DefElem, or null.
char* option_value(List* options, const char* name);

// Qualified and quoted.
char* name_here(Oid table);
char* name_on_node(Oid table);
// Not quoted.
char* schema_on_node(Oid table);
char* column_on_node(Oid table, AttrNumber column);
// For an `action` that needs the name that the column has here.
void refuse_if_renamed(Oid table, AttrNumber column, const char* action);

// Calls visit(tuple, descriptor) for the rows of a catalog whose `column` is `value`. A null snapshot sees the present.
template <class Visit>
void for_catalog_rows(Oid catalog, Oid index, AttrNumber column, Oid value, Snapshot snapshot, Visit visit) {
  ScanKeyData key;
  ScanKeyInit(&key, column, BTEqualStrategyNumber, F_OIDEQ, ObjectIdGetDatum(value));
  Relation rows = table_open(catalog, AccessShareLock);
  SysScanDesc scan = systable_beginscan(rows, index, OidIsValid(index), snapshot, 1, &key);
  while (HeapTuple row = systable_getnext(scan)) visit(row, RelationGetDescr(rows));
  systable_endscan(scan);
  table_close(rows, AccessShareLock);
}

}  // namespace colonnade::nodes
