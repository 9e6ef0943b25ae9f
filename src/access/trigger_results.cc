#include "access/trigger_results.h"

#include "access/slot.h"
#include "pg/boundary.h"
#include "pg/listed.h"

extern "C" {
#include "catalog/pg_trigger.h"
#include "commands/trigger.h"
#include "pgstat.h"
}

namespace colonnade::access {
namespace {

struct WatchedWrite {
  MemoryContext context;
  const EState* executor;
  // How many of the executor's targets are prepared. Both of its lists only grow.
  int opened = 0;
  int routed = 0;
};

Datum call_own_function(FunctionCallInfo call) {
  const FmgrInfo& stand_in = *call->flinfo;
  call->flinfo = static_cast<FmgrInfo*>(stand_in.fn_extra);
  if (!OidIsValid(call->flinfo->fn_oid)) fmgr_info_cxt(stand_in.fn_oid, call->flinfo, stand_in.fn_mcxt);
  PgStat_FunctionCallUsage usage;
  pgstat_init_function_usage(call, &usage);
  const Datum result = FunctionCallInvoke(call);
  pgstat_end_function_usage(&usage, true);
  return result;
}

Datum call_trigger(FunctionCallInfo call) {
  const auto& trigger = *reinterpret_cast<const TriggerData*>(call->context);
  const bool is_update = TRIGGER_FIRED_BY_UPDATE(trigger.tg_event);
  const HeapTupleData* given = is_update ? trigger.tg_newtuple : trigger.tg_trigtuple;
  TupleTableSlot* slot = is_update ? trigger.tg_newslot : trigger.tg_trigslot;

  const Datum result = call_own_function(call);
  const auto* returned = reinterpret_cast<const HeapTupleData*>(DatumGetPointer(result));
  if (returned != nullptr && returned != given && !TRIGGER_FIRED_BY_DELETE(trigger.tg_event) && is_colonnade_slot(slot))
    expect_values_of(slot, *returned);
  return result;
}

// Of any kind of table, since a row that moves to another partition keeps its slot.
void prepare_target(const ResultRelInfo& target, MemoryContext context) {
  for (int index = 0; target.ri_TrigDesc != nullptr && index < target.ri_TrigDesc->numtriggers; ++index) {
    const Trigger& trigger = target.ri_TrigDesc->triggers[index];
    if (!TRIGGER_FOR_ROW(trigger.tgtype) || !TRIGGER_FOR_BEFORE(trigger.tgtype)) continue;
    FmgrInfo& function = target.ri_TrigFunctions[index];
    function = {.fn_addr = kCallback<call_trigger>,
                .fn_oid = trigger.tgfoid,
                .fn_stats = TRACK_FUNC_ALL,  // Which means never.
                .fn_extra = pg::make<FmgrInfo>(context, function),
                .fn_mcxt = context};
  }
}

void prepare_targets(List* targets, int& done, MemoryContext context) {
  for (; done < list_length(targets); ++done) prepare_target(*list_nth_node(ResultRelInfo, targets, done), context);
}

}  // namespace

void watch_trigger_results(const EState& executor) {
  pg::Listed<WatchedWrite>::add(executor.es_query_cxt, {executor.es_query_cxt, &executor});
}

void prepare_triggers(const TupleTableSlot& slot) {
  for (WatchedWrite* write : pg::Listed<WatchedWrite>::all()) {
    if (write->context != slot.tts_mcxt) continue;
    prepare_targets(write->executor->es_opened_result_relations, write->opened, write->context);
    prepare_targets(write->executor->es_tuple_routing_result_relations, write->routed, write->context);
  }
}

}  // namespace colonnade::access
