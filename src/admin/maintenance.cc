// colonnade.vacuum_sorted(), cluster(), recluster(), compact() and prewarm(). Server-style.
#include "access/cluster.h"
#include "admin/compact.h"
#include "admin/recluster.h"
#include "admin/targets.h"
#include "pg/boundary.h"
#include "pg/memory.h"
#include "storage/data_pages.h"
#include "storage/meta_page.h"
#include "storage/occupants.h"

extern "C" {
#include "access/table.h"
#include "commands/tablecmds.h"
#include "tcop/utility.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
}

namespace colonnade::admin {
namespace {

// Calls `work(table)`, which closes it, for each of `parts`. Adds the results.
template <class Work>
Datum for_each_part(List* parts, Work work) {
  MemoryContext memory = AllocSetContextCreate(CurrentMemoryContext, "colonnade maintenance", ALLOCSET_DEFAULT_SIZES);
  uint64 total = 0;
  foreach_oid(part, parts) {
    MemoryContext caller = MemoryContextSwitchTo(memory);
    total += work(table_open(part, NoLock));
    MemoryContextSwitchTo(caller);
    MemoryContextReset(memory);
  }
  MemoryContextDelete(memory);
  return Int64GetDatum(int64(total));
}

Oid table_argument(FunctionCallInfo fcinfo) {
  if (PG_ARGISNULL(0)) ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED), errmsg("the table must not be null"));
  return PG_GETARG_OID(0);
}

// The same for work that changes the tables that the first argument stands for.
template <class Work>
Datum maintain(FunctionCallInfo fcinfo, const char* name, LOCKMODE lock, Work work) {
  PreventCommandIfReadOnly(name);
  // The processes of a parallel plan share their locks, so none would keep another out.
  PreventCommandIfParallelMode(name);
  // As in an index's function under VACUUM, whose snapshot other sessions ignore.
  if (InSecurityRestrictedOperation()) {
    ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
            errmsg("cannot execute %s within security-restricted operation", name));
  }
  return for_each_part(only_maintainable(lock_for_maintainer(table_argument(fcinfo), lock)), [&](Relation table) {
    // An open scan of this backend is the one reader that no lock keeps out.
    CheckTableNotInUse(table, name);
    return work(table);
  });
}

List* own_sort_keys(Relation table) {
  List* keys = access::declared_order(table).keys;
  if (keys == NIL) {
    ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
            errmsg("table \"%s\" has no sort order", RelationGetRelationName(table)),
            errhint("Set its option order_by to columns that can be sorted."));
  }
  return keys;
}

// Where a row lies tells how its keys rank among all rows, to anyone who can read any column of it.
void require_readable_keys(Oid named, Relation table, List* keys) {
  const Oid part = RelationGetRelid(table);
  if (object_ownercheck(RelationRelationId, part, GetUserId())) return;
  foreach_ptr(pg::SortKey, key, keys) {
    const char* column = get_attname(part, key->attnum, false);
    if (ReadRights(named).column(column) || ReadRights(part).column(column)) continue;
    ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
            errmsg("permission denied to sort table \"%s\" by column \"%s\"", RelationGetRelationName(table), column),
            errdetail("Any order but the table's order_by needs the right to read its columns in all rows."));
  }
}

Datum rewrite(FunctionCallInfo fcinfo, const char* name, access::Operation operation) {
  const bool interleaved = operation == access::Operation::kCluster;
  return maintain(fcinfo, name, AccessExclusiveLock, [&](Relation table) {
    List* keys = PG_ARGISNULL(1) ? own_sort_keys(table)
                                 : pg::resolve_order(TextDatumGetCString(PG_GETARG_DATUM(1)), RelationGetRelid(table));
    if (interleaved || !PG_ARGISNULL(1)) require_readable_keys(PG_GETARG_OID(0), table, keys);
    return access::rewrite_in_order(table, {keys, interleaved}, operation);
  });
}

Datum vacuum_sorted(FunctionCallInfo fcinfo) {
  return rewrite(fcinfo, "colonnade.vacuum_sorted()", access::Operation::kVacuumSorted);
}

Datum cluster_z_order(FunctionCallInfo fcinfo) {
  return rewrite(fcinfo, "colonnade.cluster()", access::Operation::kCluster);
}

Datum recluster_tables(FunctionCallInfo fcinfo) {
  return maintain(fcinfo, "colonnade.recluster()", ShareUpdateExclusiveLock, [](Relation table) {
    uint64 rows = 0;
    run_as_owner(table, [&] { rows = recluster(table, {own_sort_keys(table)}); });
    table_close(table, NoLock);
    return rows;
  });
}

Datum compact_tables(FunctionCallInfo fcinfo) {
  return maintain(fcinfo, "colonnade.compact()", ShareUpdateExclusiveLock, compact);
}

Datum prewarm(FunctionCallInfo fcinfo) {
  return for_each_part(lock_for_maintainer(table_argument(fcinfo), AccessShareLock), [](Relation table) {
    pg::Array<storage::Extent> extents;
    if (storage::has_pages(table)) {
      extents.push_back({0, storage::kFixedBlocks});
      for (const storage::Occupant& occupant : storage::list_occupants(table)) {
        if (occupant.movable) extents.push_back(occupant.extent);
      }
    }
    std::ranges::sort(extents, {}, &storage::Extent::start);
    storage::read_pages(table, extents);
    uint64 pages = 0;
    for (const storage::Extent extent : extents) pages += extent.count;
    table_close(table, NoLock);
    return pages;
  });
}

}  // namespace
}  // namespace colonnade::admin

COLONNADE_SQL_FUNCTION(colonnade_vacuum_sorted, colonnade::admin::vacuum_sorted)
COLONNADE_SQL_FUNCTION(colonnade_cluster, colonnade::admin::cluster_z_order)
COLONNADE_SQL_FUNCTION(colonnade_recluster, colonnade::admin::recluster_tables)
COLONNADE_SQL_FUNCTION(colonnade_compact, colonnade::admin::compact_tables)
COLONNADE_SQL_FUNCTION(colonnade_prewarm, colonnade::admin::prewarm)
