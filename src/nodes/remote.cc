#include "nodes/remote.h"

#include "nodes/moved_partition.h"
#include "nodes/wrapper.h"
#include "pg/boundary.h"

extern "C" {
#include "access/xact.h"
#include "executor/executor.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/resowner.h"
#include "utils/syscache.h"
}

namespace colonnade::nodes {
namespace {

// Calls run(node) with as much of a plan node as postgres_fdw reads. `fields` is what its planner would have left.
template <class Run>
void with_plan_node(Relation partition, Oid user, List* fields, Run run) {
  GetFdwRoutineForRelation(partition, false);
  EState* estate = CreateExecutorState();
  MemoryContext outer = MemoryContextSwitchTo(estate->es_query_cxt);
  auto* table = makeNode(RangeTblEntry);
  table->relid = RelationGetRelid(partition);
  estate->es_range_table = list_make1(table);

  auto* plan = makeNode(ForeignScan);
  plan->scan.scanrelid = 1;
  plan->checkAsUser = user;
  plan->fdw_private = fields;

  auto* node = makeNode(ForeignScanState);
  node->ss.ps.plan = &plan->scan.plan;
  node->ss.ps.state = estate;
  node->ss.ps.ps_ExprContext = CreateExprContext(estate);
  node->ss.ss_currentRelation = partition;
  node->ss.ss_ScanTupleSlot = ExecAllocTableSlot(&estate->es_tupleTable, RelationGetDescr(partition), &TTSOpsHeapTuple);
  node->resultRelInfo = makeNode(ResultRelInfo);

  run(node);
  ExecResetTupleTable(estate->es_tupleTable, false);
  MemoryContextSwitchTo(outer);
  FreeExecutorState(estate);
}

bool has_mapping(Oid user, Oid server) {
  return SearchSysCacheExists2(USERMAPPINGUSERSERVER, ObjectIdGetDatum(user), ObjectIdGetDatum(server));
}

}  // namespace

Oid keeper_of(Relation partition) {
  const Oid owner = partition->rd_rel->relowner;
  const Oid server = GetForeignServerIdByRelId(RelationGetRelid(partition));
  if (!has_privs_of_role(GetUserId(), owner)) return owner;
  // The account that has just made the copy owns it, even through a mapping for PUBLIC.
  if (partition->rd_createSubid != InvalidSubTransactionId) return GetUserId();
  return has_mapping(GetUserId(), server) || !has_mapping(owner, server) ? GetUserId() : owner;
}

void run_on_node(Relation partition, Oid user, const char* statement) {
  // No RETURNING, no columns to retrieve, no row count.
  List* fields = list_make4(makeString(pstrdup(statement)), makeBoolean(false), NIL, makeBoolean(false));
  with_plan_node(partition, user, fields, [](ForeignScanState* node) {
    stock().BeginDirectModify(node, 0);
    stock().IterateDirectModify(node);
    stock().EndDirectModify(node);
  });
}

void run_block_on_node(Relation partition, Oid user, const char* statements) {
  const char* block = quote_literal_cstr(psprintf("BEGIN\n%s\nEND", statements));
  run_on_node(partition, user, psprintf("DO %s", block));
}

void run_block_on_node(Relation partition, const char* statements) {
  run_block_on_node(partition, keeper_of(partition), statements);
}

bool node_finds_row(Relation partition, Oid user, const char* query) {
  bool found = false;
  // No columns to retrieve, and one row at a time.
  List* fields = list_make3(makeString(pstrdup(query)), NIL, makeInteger(1));
  with_plan_node(partition, user, fields, [&](ForeignScanState* node) {
    stock().BeginForeignScan(node, 0);
    found = !TTS_EMPTY(stock().IterateForeignScan(node));
    stock().EndForeignScan(node);
  });
  return found;
}

bool is_our_copy(Relation partition) {
  const Oid table = RelationGetRelid(partition);
  if (partition->rd_rel->relispartition && node_has_constraints(table)) return true;
  // Asked this way round, since a table that is newer than our snapshot of the node has no row in pg_class.
  return !node_finds_row(partition, keeper_of(partition),
                         psprintf("SELECT FROM pg_class WHERE oid = to_regclass(%s) AND "
                                  "coalesce(obj_description(oid, 'pg_class'), '') NOT LIKE 'colonnade: %%'",
                                  quote_literal_cstr(name_on_node(table))));
}

ErrorData* try_node(void (*work)(void*), void* state) {
  MemoryContext memory = CurrentMemoryContext;
  ResourceOwner owner = CurrentResourceOwner;
  ErrorData* volatile error = nullptr;
  BeginInternalSubTransaction(nullptr);
  MemoryContextSwitchTo(memory);
  PG_TRY();
  pg_entry([&] { work(state); });
  ReleaseCurrentSubTransaction();
  PG_CATCH();
  MemoryContextSwitchTo(memory);
  error = CopyErrorData();
  FlushErrorState();
  RollbackAndReleaseCurrentSubTransaction();
  PG_END_TRY();
  MemoryContextSwitchTo(memory);
  CurrentResourceOwner = owner;
  if (error != nullptr && error->sqlerrcode == ERRCODE_QUERY_CANCELED) ReThrowError(error);
  return error;
}

}  // namespace colonnade::nodes
