#include "planner/vector/grouping_cost.h"

#include <algorithm>
#include <cmath>

#include "exec/aggregate/aggregate_function.h"
#include "exec/aggregate/shift.h"
#include "planner/estimate/columns.h"
#include "planner/estimate/groups.h"
#include "planner/vector/cost.h"
#include "planner/vector/node.h"

extern "C" {
#include "optimizer/optimizer.h"
#include "optimizer/tlist.h"
#include "utils/lsyscache.h"
}

namespace colonnade::planner {
namespace {

// In nanoseconds.
constexpr double kKeyTime = 1;
constexpr double kBytesKeyTime = 6;
constexpr double kUngroupedCallTime = 0.3;
constexpr double kShiftedSumTime = 0.01;
constexpr double kGroupedCallTime = 1;
constexpr double kCollectTime = 2;
constexpr double kSortKeyTime = 5;
constexpr double kTransitionTime = 10;
constexpr double kCacheMissTime = 6;
constexpr double kNewGroupTime = 8;
constexpr double kLargeTableTime = 16;  // To fault in and grow a table far beyond the caches. An exchange splits it.
constexpr double kExchangeTime = 8;
constexpr double kExchangeTimePerCall = 4;

constexpr double kSmallDictionary = 3000;
constexpr double kCachedGroups = 30'000;
constexpr double kLargeTableGroups = 500'000;
constexpr double kBytesPerCollectedValue = 36;

// Of collecting the rows that pass a call's FILTER, and reducing them. One process takes each group.
Cost reduction_cost(PlannerInfo* root, const Aggref* call, bool has_kernel, const Path* input, double groups) {
  const double rows =
      input->rows *
      (call->aggfilter == nullptr ? 1 : clause_selectivity(root, as_node(call->aggfilter), 0, JOIN_INNER, nullptr));
  const double processes = parallel_divisor(input->parallel_workers);
  const int keys = std::max(list_length(call->aggorder), list_length(call->aggdistinct)) + (groups > 1 ? 1 : 0);
  const double reducing = kSortKeyTime * keys + (has_kernel ? 0 : kTransitionTime);
  return rows * (nanoseconds(kCollectTime + reducing * processes / std::min(processes, groups)) +
                 (input->parallel_workers > 0 ? exchange_cost(list_length(call->args)) : 0));
}

// For a row to find its group in a table of so many, and for the group to be made and exchanged.
Cost table_cost(const Path* input, double groups, int calls, double in_order) {
  const bool is_partial = input->parallel_workers > 0;
  // A process gets stretches of rows, so of keys in order it sees only its share.
  const double local_groups =
      std::min(groups * (1 - in_order + in_order / parallel_divisor(input->parallel_workers)), input->rows);
  const double more_time = is_partial ? kExchangeTime + calls * kExchangeTimePerCall + in_order * 2 * kNewGroupTime
                                      : kLargeTableTime * std::min(1.0, groups / kLargeTableGroups) * (1 - in_order);
  return nanoseconds(input->rows * kCacheMissTime * std::min(1.0, groups / kCachedGroups) * (1 - in_order) +
                     local_groups * (kNewGroupTime + more_time));
}

Cost call_cost(PlannerInfo* root, const Aggref* call, const Path* input, double groups) {
  const auto function = exec::AggregateFunction::of(call);
  // Its sum follows from the column's, which several such calls mostly share.
  if (call->aggfnoid == F_SUM_INT4 && call->aggfilter == nullptr && call->aggdistinct == NIL &&
      exec::Shift::of(items<TargetEntry>(call->args)[0]->expr))
    return input->rows * nanoseconds(kShiftedSumTime);
  const double time = groups > 1 ? kGroupedCallTime : kUngroupedCallTime;
  const Cost cost = input->rows * (nanoseconds(time) + expression_cost(root, list_of({call->args, call->aggfilter})));
  if (function->keeps == exec::AggregateFunction::Keeps::kRows)
    return cost + reduction_cost(root, call, function->has_kernel, input, groups);
  if (call->aggdistinct == NIL) return cost;
  const double values = estimate_groups(root, get_tlist_exprs(call->args, false), input->rows);
  // Distinct values are usually underestimated, and a row costs a good deal in any case.
  return cost + input->rows * nanoseconds(kCacheMissTime / 2) + table_cost(input, groups * values, 0, 0);
}

// From 0 to 1. One integer key that ascends needs no hash table, until groups are exchanged.
double orderliness(PlannerInfo* root, List* keys, const Path* input) {
  if (list_length(keys) != 1 || input->parent->reloptkind != RELOPT_BASEREL) return 0;
  Expr* key = items<Expr>(keys)[0];
  if (!IsA(key, Var) || !get_typbyval(exprType(as_node(key)))) return 0;
  return std::pow(std::max(correlation_of(root, key).value_or(0), 0.0), 64);
}

}  // namespace

Cost grouping_cost(PlannerInfo* root, List* keys, List* calls, const Path* input, double groups) {
  Cost cost = input->rows * nanoseconds(kKeyTime * list_length(keys)) +
              table_cost(input, groups, list_length(calls), orderliness(root, keys, input));
  if (std::ranges::any_of(items<Node>(keys), [](Node* key) { return !get_typbyval(exprType(key)); })) {
    cost += input->rows * nanoseconds(kBytesKeyTime) * std::min(1.0, groups / kSmallDictionary);
  }
  for (const Aggref* call : items<Aggref>(calls)) cost += call_cost(root, call, input, groups);
  return cost;
}

double bytes_of_distinct_values(PlannerInfo* root, List* calls, double groups, double rows) {
  double entries = 0;
  for (const Aggref* call : items<Aggref>(calls)) {
    if (call->aggdistinct != NIL)
      entries += std::min(rows, groups * estimate_groups(root, get_tlist_exprs(call->args, false), rows));
  }
  return entries * kBytesPerCollectedValue;
}

}  // namespace colonnade::planner
