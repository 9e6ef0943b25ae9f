#include "planner/vector/grouping_limit.h"

#include "exec/aggregate/aggregate_function.h"
#include "pg/version/differences.h"
#include "planner/estimate/groups.h"
#include "planner/vector/node.h"
#include "planner/vector/ordering.h"

extern "C" {
#include "utils/fmgroids.h"
}

namespace colonnade::planner {
namespace {

using exec::Hazard;

constexpr int64 kMostGroups = 4096;

// LIMIT and OFFSET together, or 0 unless they are literals.
uint32_t groups_wanted(const Query& query) {
  if (query.limitCount == nullptr) return 0;
  int64 groups = 0;
  for (Node* count : {query.limitCount, query.limitOffset}) {
    if (count == nullptr) continue;
    const Const* literal = IsA(count, Const) ? castNode(Const, count) : nullptr;
    if (literal == nullptr || literal->constisnull) return 0;
    const int64 value = DatumGetInt64(literal->constvalue);
    if (value < 0 || value > kMostGroups - groups) return 0;
    groups += value;
  }
  return groups;
}

// The dropped rows must hide no error, and a group that lacks some must raise none. But any sum can overflow, which
// goes unnoticed in a group that is not wanted, as it does in PostgreSQL's sorted grouping.
bool can_raise_errors(List* outputs) {
  return exec::any_node(outputs, [](Node* node) {
    return (IsA(node, Aggref) ? exec::hazard_of_aggregate(castNode(Aggref, node)) : exec::own_hazard(node)) >=
           Hazard::kErrors;
  });
}

bool has_one_spelling(Node* value) {
  return exec::is_told_by_equality(exprType(value), exprTypmod(value), exprCollation(value));
}

// Whether the order of a group's rows decides between values that are equal, or equally good.
bool can_show_order(List* keys, List* outputs) {
  return !std::ranges::all_of(items<Node>(keys), has_one_spelling) || exec::any_node(outputs, [](Node* node) {
    if (!IsA(node, Aggref) || castNode(Aggref, node)->args == NIL) return false;
    const Aggref* call = castNode(Aggref, node);
    const auto function = exec::AggregateFunction::of(call);
    const bool picks_values = !function || OidIsValid(function->call.sort_operator) || call->aggdistinct != NIL;
    return call->aggfnoid == F_ANY_VALUE || list_length(call->args) > 1 ||
           (picks_values && !has_one_spelling(as_node(items<TargetEntry>(call->args)[0]->expr)));
  });
}

bool orders_integers(const SortGroupClause& clause) {
  const auto comparison = OidIsValid(clause.sortop) ? Comparison::of_operator(clause.sortop) : std::nullopt;
  return comparison && comparison->domain == Domain::kInteger;
}

}  // namespace

exec::AggregatePlan::Limit limit_on_groups(PlannerInfo* root, List* clauses, List* expressions, const Path* input,
                                           double all_rows) {
  const Query& query = *root->parse;
  const SortGroupClause* order = query.sortClause == NIL ? nullptr : items<SortGroupClause>(query.sortClause)[0];
  const uint32_t groups = groups_wanted(query);
  if (groups == 0 || (order == nullptr && input->parallel_workers > 0) || can_raise_errors(root->processed_tlist))
    return {};
  exec::AggregatePlan::Limit limit{};
  double most_values = order != nullptr ? groups : 4.0 * groups;
  for (int i = 0; i < list_length(clauses); ++i) {
    const SortGroupClause& key = *items<SortGroupClause>(clauses)[i];
    if ((order != nullptr && order->tleSortGroupRef != key.tleSortGroupRef) ||
        !orders_integers(order != nullptr ? *order : key))
      continue;
    Expr* expression = items<Expr>(expressions)[i];
    const double values = estimate_groups(root, list_of({expression}), all_rows);
    if (values <= most_values) continue;
    most_values = values;
    const auto correlation = stored_correlation(root, expression, input);
    const bool descending = order != nullptr ? pg::is_descending(*order) : correlation.value_or(0) < 0;
    limit = {groups, column_of(&key, input->pathtarget), descending, order != nullptr && order->nulls_first,
             first_rows_come_last(correlation, descending) && !can_show_order(expressions, root->processed_tlist)};
  }
  return limit;
}

}  // namespace colonnade::planner
