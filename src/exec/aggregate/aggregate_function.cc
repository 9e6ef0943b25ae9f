#include "exec/aggregate/aggregate_function.h"

#include "pg/privileges.h"
#include "vector/keys/equality.h"

extern "C" {
#include "access/htup_details.h"
#include "access/transam.h"
#include "catalog/pg_aggregate.h"
#include "nodes/parsenodes.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "utils/syscache.h"
}

namespace colonnade::exec {

// One for each file in functions/. All are server-style.
using Find = std::optional<AggregateFunction>(const AggregateCall& call);
Find find_count, find_exact_aggregate, find_exact_spread, find_float_aggregate, find_interval_aggregate,
    find_bit_aggregate, find_extreme, find_order_statistic, find_string_aggregate, find_array_aggregate,
    find_timed_value, find_sketch, find_transition;

namespace {

using Distinct = AggregateFunction::Distinct;

// These are server-style.
bool does_as_asked(const AggregateFunction& function, const Aggref* call) {
  if (function.keeps == AggregateFunction::Keeps::kRows) return true;
  if (call->aggorder != NIL) return false;
  if (function.distinct != Distinct::kTakesEachOnce) return function.distinct == Distinct::kMakesNoDifference;
  return list_length(call->args) == 1 && Equality::supports(items<SortGroupClause>(call->aggdistinct)[0]->eqop,
                                                            type_of(items<TargetEntry>(call->args)[0]->expr));
}

std::optional<AggregateFunction> look_up(const Aggref* node) {
  // These would have to be evaluated for each group.
  if (contain_var_clause(as_node(node->aggdirectargs)) || contain_subplans(as_node(node->aggdirectargs)))
    return std::nullopt;
  if (static_cast<size_t>(list_length(node->args)) >= Ties::kMaxKeys) return std::nullopt;
  HeapTuple row = SearchSysCache1(AGGFNOID, ObjectIdGetDatum(node->aggfnoid));
  if (!HeapTupleIsValid(row)) elog(ERROR, "cache lookup failed for aggregate %u", node->aggfnoid);
  const auto* definition = static_cast<Form_pg_aggregate>(static_cast<void*>(GETSTRUCT(row)));
  const AggregateCall call{node, definition->aggtransfn, definition->aggfinalfn, definition->aggsortop};
  ReleaseSysCache(row);
  for (Find* find : {find_count, find_exact_aggregate, find_exact_spread, find_float_aggregate, find_interval_aggregate,
                     find_bit_aggregate, find_extreme, find_order_statistic, find_string_aggregate,
                     find_array_aggregate, find_timed_value, find_sketch, find_transition}) {
    const bool takes_others = find == find_timed_value || find == find_sketch || find == find_transition;
    auto function = node->aggfnoid < FirstGenbkiObjectId || takes_others ? find(call) : std::nullopt;
    if (!function) continue;
    function->call = call;
    if (node->aggdistinct == NIL) function->distinct = Distinct::kMakesNoDifference;
    if (does_as_asked(*function, node)) return function;
  }
  return std::nullopt;
}

}  // namespace

std::optional<AggregateFunction> AggregateFunction::of(const Aggref* call) {
  return pg_call([call] { return look_up(call); });
}

List* AggregateFunction::inputs_of(const Aggref* call) {
  List* inputs = lappend(NIL, call->aggfilter);
  for (const TargetEntry* argument : items<TargetEntry>(call->args)) inputs = lappend(inputs, argument->expr);
  return list_concat(inputs, call->aggdirectargs);
}

AggregateCall AggregateFunction::call_with(std::span<Expr* const> inputs, PlanState& node) const {
  AggregateCall running = call;
  running.plan_node = &node;
  running.arguments = inputs.subspan(1, list_length(call.node->args));
  running.direct_arguments = inputs.subspan(1 + running.arguments.size(), list_length(call.node->aggdirectargs));
  running.argument = running.arguments.empty() ? nullptr : running.arguments[0];
  running.result_type = ValueType::of(call.node->aggtype);
  return running;
}

Reduction reduction_for(const AggregateCall& call, std::unique_ptr<Reducer> reducer) {
  Reduction reduction{.arguments = call.arguments,
                      .is_distinct = call.node->aggdistinct != NIL,
                      .result_type = call.result_type,
                      .reducer = std::move(reducer)};
  for (SortGroupClause* key :
       items<SortGroupClause>(reduction.is_distinct ? call.node->aggdistinct : call.node->aggorder)) {
    const TargetEntry* entry = pg_call([&] { return get_sortgroupclause_tle(key, call.node->args); });
    const Oid collation = pg_call([&] { return exprCollation(as_node(entry->expr)); });
    reduction.order.push_back({entry->resno - 1, key->sortop, collation, key->nulls_first});
  }
  return reduction;
}

void check_permission(const Aggref* call) { pg::check_may_execute(call->aggfnoid, GetUserId()); }

}  // namespace colonnade::exec
