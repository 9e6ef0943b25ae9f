#include "access/trigger_results.h"

#include "access/slot.h"
#include "pg/boundary.h"
#include "pg/policies.h"
#include "pg/table_kind.h"

extern "C" {
#include "catalog/pg_trigger.h"
#include "commands/trigger.h"
}

namespace colonnade::access {
namespace {

Datum call_trigger(FunctionCallInfo call) {
  const auto& trigger = *reinterpret_cast<const TriggerData*>(call->context);
  const bool is_update = TRIGGER_FIRED_BY_UPDATE(trigger.tg_event);
  const HeapTupleData* given = is_update ? trigger.tg_newtuple : trigger.tg_trigtuple;
  TupleTableSlot* slot = is_update ? trigger.tg_newslot : trigger.tg_trigslot;

  call->flinfo = static_cast<FmgrInfo*>(call->flinfo->fn_extra);
  const Datum result = FunctionCallInvoke(call);
  const auto* returned = reinterpret_cast<const HeapTupleData*>(DatumGetPointer(result));
  if (returned != nullptr && returned != given && !TRIGGER_FIRED_BY_DELETE(trigger.tg_event) && is_colonnade_slot(slot))
    expect_header(slot, storage::RowHeader(returned->t_data));
  return result;
}

void watch_triggers_of(const ResultRelInfo& target, MemoryContext context) {
  if (target.ri_TrigDesc == nullptr || !pg::is_colonnade(target.ri_RelationDesc)) return;
  for (int index = 0; index < target.ri_TrigDesc->numtriggers; ++index) {
    const Trigger& trigger = target.ri_TrigDesc->triggers[index];
    FmgrInfo& function = target.ri_TrigFunctions[index];
    // One that the executor has looked up may be running. Its rows are in the slot of a partitioned table, not ours.
    if (!TRIGGER_FOR_ROW(trigger.tgtype) || !TRIGGER_FOR_BEFORE(trigger.tgtype) || OidIsValid(function.fn_oid))
      continue;
    auto* own = pg::make<FmgrInfo>(context);
    fmgr_info_cxt(trigger.tgfoid, own, context);
    function = *own;
    function.fn_addr = kCallback<call_trigger>;
    function.fn_extra = own;
  }
}

}  // namespace

bool watch_trigger_results(PlanState* node) {
  if (!IsA(node, ModifyTableState) ||
      !pg::reads_system_columns(castNode(ModifyTable, node->plan)->withCheckOptionLists))
    return false;
  const EState& executor = *node->state;
  for (List* targets : {executor.es_opened_result_relations, executor.es_tuple_routing_result_relations}) {
    foreach_ptr(ResultRelInfo, target, targets) watch_triggers_of(*target, executor.es_query_cxt);
  }
  return true;
}

}  // namespace colonnade::access
