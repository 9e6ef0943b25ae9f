#include "planner/vector/grouping_cost.h"

#include <algorithm>
#include <cmath>

#include "exec/aggregate/aggregate_function.h"
#include "planner/vector/cost.h"
#include "planner/vector/group_estimate.h"
#include "planner/vector/node.h"
#include "planner/vector/skipping.h"

extern "C" {
#include "utils/lsyscache.h"
}

namespace colonnade::planner {
namespace {

// In nanoseconds.
constexpr double kKeyTime = 1;
constexpr double kBytesKeyTime = 6;
constexpr double kUngroupedCallTime = 0.3;
constexpr double kGroupedCallTime = 1;
constexpr double kOrderStatisticTime = 2;  // Far too little, but PostgreSQL charges nothing for its sort either.
constexpr double kCacheMissTime = 6;
constexpr double kNewGroupTime = 8;
constexpr double kExchangeTime = 8;
constexpr double kExchangeTimePerCall = 4;

constexpr double kSmallDictionary = 3000;
constexpr double kCachedGroups = 30'000;
constexpr double kBytesPerCollectedValue = 36;

bool is_order_statistic(const Aggref* call) {
  const auto function = exec::AggregateFunction::of(call);
  return function && function->keeps_all_values;
}

// For a row to find its group in a table of so many, and for the group to be made and exchanged.
Cost table_cost(const Path* input, double groups, int calls, double in_order) {
  const bool is_partial = input->parallel_workers > 0;
  // A process gets stretches of rows, so of keys in order it sees only its share.
  const double local_groups =
      std::min(groups * (1 - in_order + in_order / parallel_divisor(input->parallel_workers)), input->rows);
  const double exchange_time =
      is_partial ? kExchangeTime + calls * kExchangeTimePerCall + in_order * 2 * kNewGroupTime : 0;
  return nanoseconds(input->rows * kCacheMissTime * std::min(1.0, groups / kCachedGroups) * (1 - in_order) +
                     local_groups * (kNewGroupTime + exchange_time));
}

Cost call_cost(PlannerInfo* root, const Aggref* call, const Path* input, double groups) {
  Expr* argument = exec::AggregateFunction::argument_of(call);
  const double time = is_order_statistic(call) ? kOrderStatisticTime
                      : groups > 1             ? kGroupedCallTime
                                               : kUngroupedCallTime;
  const Cost cost = input->rows * (nanoseconds(time) + expression_cost(root, list_of({argument, call->aggfilter})));
  if (call->aggdistinct == NIL) return cost;
  const double values = estimate_groups(root, list_of({argument}), input->rows);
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
      entries +=
          std::min(rows, groups * estimate_groups(root, list_of({exec::AggregateFunction::argument_of(call)}), rows));
  }
  return entries * kBytesPerCollectedValue;
}

bool group_fits(List* calls, double rows) {
  return std::ranges::none_of(items<Aggref>(calls), is_order_statistic) ||
         rows * kBytesPerCollectedValue <= static_cast<double>(get_hash_memory_limit());
}

}  // namespace colonnade::planner
