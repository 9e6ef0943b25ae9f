#include "nodes/batching.h"

#include <algorithm>

#include "nodes/moved_partition.h"
#include "pg/boundary.h"
#include "pg/listed.h"

extern "C" {
#include "access/htup_details.h"
#include "access/transam.h"
#include "catalog/pg_language.h"
#include "catalog/pg_proc.h"
#include "utils/syscache.h"
}

namespace colonnade::nodes {
namespace {

struct Unbatched {
  const ResultRelInfo* target;
};

// A plan lists the user's functions that it calls, but only by the hash of their OIDs.
bool calls_volatile_function(const PlannedStmt* plan) {
  List* hashes = NIL;
  foreach_node(PlanInvalItem, item, plan->invalItems) {
    if (item->cacheId == PROCOID) hashes = lappend_oid(hashes, item->hashValue);
  }
  if (hashes == NIL) return false;

  ScanKeyData key;
  ScanKeyInit(&key, Anum_pg_proc_oid, BTGreaterEqualStrategyNumber, F_OIDGE, ObjectIdGetDatum(FirstNormalObjectId));
  Relation catalog = table_open(ProcedureRelationId, AccessShareLock);
  SysScanDesc scan = systable_beginscan(catalog, ProcedureOidIndexId, true, nullptr, 1, &key);
  bool found = false;
  for (HeapTuple row = systable_getnext(scan); row != nullptr && !found; row = systable_getnext(scan)) {
    const auto* function = reinterpret_cast<Form_pg_proc>(GETSTRUCT(row));
    // Those in C make such things as UUIDs, and don't read the user's tables.
    found = function->provolatile == PROVOLATILE_VOLATILE && function->prolang != ClanguageId &&
            list_member_oid(hashes, GetSysCacheHashValue1(PROCOID, ObjectIdGetDatum(function->oid)));
  }
  systable_endscan(scan);
  table_close(catalog, AccessShareLock);
  return found;
}

void note_target(const EState* estate, const ResultRelInfo* target) {
  // COPY has no plan, and minds volatile defaults by itself.
  if (estate->es_plannedstmt != nullptr && is_moved(RelationGetRelid(target->ri_RelationDesc)) &&
      calls_volatile_function(estate->es_plannedstmt)) {
    pg::Listed<Unbatched>::add(estate->es_query_cxt, {target});
  }
}

void begin_modify(ModifyTableState* node, ResultRelInfo* target, List* fields, int subplan, int flags) {
  if (node->operation == CMD_INSERT) note_target(node->ps.state, target);
  stock().BeginForeignModify(node, target, fields, subplan, flags);
}

void begin_routed_insert(ModifyTableState* node, ResultRelInfo* target) {
  note_target(node->ps.state, target);
  stock().BeginForeignInsert(node, target);
}

int batch_size(ResultRelInfo* target) {
  const bool is_unbatched =
      std::ranges::any_of(pg::Listed<Unbatched>::all(), [&](const Unbatched* one) { return one->target == target; });
  return is_unbatched ? 1 : stock().GetForeignModifyBatchSize(target);
}

}  // namespace

void limit_batching(FdwRoutine& routine) {
  routine.BeginForeignModify = kCallback<begin_modify>;
  routine.BeginForeignInsert = kCallback<begin_routed_insert>;
  routine.GetForeignModifyBatchSize = kCallback<batch_size>;
}

}  // namespace colonnade::nodes
