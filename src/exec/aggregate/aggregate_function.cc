#include "exec/aggregate/aggregate_function.h"

#include "vector/keys/equality.h"

extern "C" {
#include "access/htup_details.h"
#include "access/transam.h"
#include "catalog/pg_aggregate.h"
#include "catalog/pg_type_d.h"
#include "nodes/parsenodes.h"
#include "utils/fmgroids.h"
#include "utils/syscache.h"
}

namespace colonnade::exec {

// One for each file in functions/. All are server-style.
using Find = std::optional<AggregateFunction>(const AggregateCall& call);
Find find_count, find_exact_aggregate, find_float_aggregate, find_interval_aggregate, find_bit_aggregate, find_extreme,
    find_order_statistic;

namespace {

// Server-style.
std::optional<AggregateFunction> look_up(const Aggref* node) {
  HeapTuple row = SearchSysCache1(AGGFNOID, ObjectIdGetDatum(node->aggfnoid));
  if (!HeapTupleIsValid(row)) elog(ERROR, "cache lookup failed for aggregate %u", node->aggfnoid);
  const auto* definition = static_cast<Form_pg_aggregate>(static_cast<void*>(GETSTRUCT(row)));
  const AggregateCall call{node, definition->aggtransfn, definition->aggfinalfn, definition->aggsortop};
  ReleaseSysCache(row);
  for (Find* find : {find_count, find_exact_aggregate, find_float_aggregate, find_interval_aggregate,
                     find_bit_aggregate, find_extreme, find_order_statistic}) {
    if (auto function = find(call)) {
      function->call = call;
      return function;
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<AggregateFunction> AggregateFunction::of(const Aggref* call) {
  if (call->aggfnoid >= FirstGenbkiObjectId) return std::nullopt;
  if (call->aggorder != NIL && call->aggkind == AGGKIND_NORMAL) return std::nullopt;
  auto function = pg_call([call] { return look_up(call); });
  if (!function) return std::nullopt;
  if (call->aggdistinct == NIL) function->distinct = Distinct::kMakesNoDifference;
  if (function->distinct == Distinct::kMakesNoDifference) return function;
  const bool can_tell_apart =
      list_length(call->args) == 1 && Equality::supports(items<SortGroupClause>(call->aggdistinct)[0]->eqop,
                                                         type_of(items<TargetEntry>(call->args)[0]->expr));
  return function->distinct == Distinct::kTakesEachOnce && can_tell_apart ? function : std::nullopt;
}

Expr* AggregateFunction::argument_of(const Aggref* call) {
  const std::span<TargetEntry* const> args = items<TargetEntry>(call->args);
  if (args.size() < 2) return args.empty() ? nullptr : args[0]->expr;
  return call_of(F_POINT_FLOAT8_FLOAT8, POINTOID, {args[1]->expr, args[0]->expr});
}

}  // namespace colonnade::exec
