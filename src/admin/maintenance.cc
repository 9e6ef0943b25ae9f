// colonnade.vacuum_sorted(), cluster(), recluster(), compact() and prewarm(). Server-style.
#include "access/cluster.h"
#include "access/vacuum/vacuum.h"
#include "admin/recluster.h"
#include "admin/targets.h"
#include "pg/boundary.h"
#include "pg/memory.h"
#include "storage/data_pages.h"
#include "storage/meta_page.h"
#include "storage/occupants.h"

extern "C" {
#include "access/table.h"
#include "access/xact.h"
#include "commands/tablecmds.h"
#include "tcop/utility.h"
#include "utils/builtins.h"
}

namespace colonnade::admin {
namespace {

// Calls `work(table)`, which closes it, for each colonnade table that the first argument stands for. Adds the results.
template <class Work>
Datum maintain(FunctionCallInfo fcinfo, const char* name, LOCKMODE lock, Work work) {
  if (PG_ARGISNULL(0)) ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED), errmsg("the table must not be null"));
  if (lock != AccessShareLock) PreventCommandIfReadOnly(name);
  require_maintainer(PG_GETARG_OID(0));
  MemoryContext memory = AllocSetContextCreate(CurrentMemoryContext, "colonnade maintenance", ALLOCSET_DEFAULT_SIZES);
  uint64 total = 0;
  foreach_oid(part, lock_colonnade_parts(PG_GETARG_OID(0), lock)) {
    MemoryContext caller = MemoryContextSwitchTo(memory);
    Relation table = table_open(part, NoLock);
    // An open scan of this backend is the one reader that no lock keeps out.
    if (lock != AccessShareLock) CheckTableNotInUse(table, name);
    total += work(table);
    MemoryContextSwitchTo(caller);
    MemoryContextReset(memory);
  }
  MemoryContextDelete(memory);
  return Int64GetDatum(int64(total));
}

// The order in the second argument, or else the table's own.
access::RowOrder order_for(FunctionCallInfo fcinfo, Relation table) {
  if (PG_NARGS() > 1 && !PG_ARGISNULL(1))
    return {pg::resolve_order(TextDatumGetCString(PG_GETARG_DATUM(1)), RelationGetRelid(table))};
  const access::RowOrder order = access::declared_order(table);
  if (order.keys == NIL) {
    ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
            errmsg("table \"%s\" has no sort order", RelationGetRelationName(table)),
            errhint("Set its option order_by."));
  }
  return order;
}

Datum rewrite(FunctionCallInfo fcinfo, const char* name, bool interleaved) {
  return maintain(fcinfo, name, AccessExclusiveLock, [&](Relation table) {
    access::rewrite_in_order(table, {order_for(fcinfo, table).keys, interleaved});
    CommandCounterIncrement();
    return 0;
  });
}

Datum vacuum_sorted(FunctionCallInfo fcinfo) { return rewrite(fcinfo, "colonnade.vacuum_sorted()", false); }

Datum cluster_z_order(FunctionCallInfo fcinfo) { return rewrite(fcinfo, "colonnade.cluster()", true); }

// For work that readers and writers can go on beside.
template <class Work>
Datum maintain_online(FunctionCallInfo fcinfo, const char* name, Work work) {
  return maintain(fcinfo, name, ShareUpdateExclusiveLock, [&](Relation table) {
    uint64 rows = 0;
    run_as_owner(table, [&] { rows = work(table); });
    table_close(table, NoLock);
    return rows;
  });
}

Datum recluster_tables(FunctionCallInfo fcinfo) {
  return maintain_online(fcinfo, "colonnade.recluster()",
                         [&](Relation table) { return recluster(table, order_for(fcinfo, table)); });
}

Datum compact(FunctionCallInfo fcinfo) { return maintain_online(fcinfo, "colonnade.compact()", access::compact_table); }

Datum prewarm(FunctionCallInfo fcinfo) {
  return maintain(fcinfo, "colonnade.prewarm()", AccessShareLock, [](Relation table) {
    pg::Array<storage::Extent> extents;
    if (storage::has_pages(table)) {
      extents.push_back({0, storage::kFixedBlocks});
      for (const storage::Occupant& occupant : storage::list_occupants(table)) {
        if (occupant.movable) extents.push_back(occupant.extent);
      }
    }
    std::ranges::sort(extents, {}, &storage::Extent::start);
    const uint64 pages = storage::read_pages(table, extents);
    table_close(table, NoLock);
    return pages;
  });
}

}  // namespace
}  // namespace colonnade::admin

COLONNADE_SQL_FUNCTION(colonnade_vacuum_sorted, colonnade::admin::vacuum_sorted)
COLONNADE_SQL_FUNCTION(colonnade_cluster, colonnade::admin::cluster_z_order)
COLONNADE_SQL_FUNCTION(colonnade_recluster, colonnade::admin::recluster_tables)
COLONNADE_SQL_FUNCTION(colonnade_compact, colonnade::admin::compact)
COLONNADE_SQL_FUNCTION(colonnade_prewarm, colonnade::admin::prewarm)
