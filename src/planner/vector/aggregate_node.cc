#include <algorithm>

#include "exec/aggregate/aggregate.h"
#include "pg/boundary.h"
#include "planner/vector/cost.h"
#include "planner/vector/explainer.h"
#include "planner/vector/group_estimate.h"
#include "planner/vector/node.h"
#include "planner/vector/planning.h"
#include "planner/vector/project_node.h"

extern "C" {
#include "catalog/objectaccess.h"
#include "catalog/pg_proc_d.h"
#include "optimizer/clauses.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
}

namespace colonnade::planner {
namespace {

// A plan has the first four. Its custom_exprs are the argument and the FILTER of each aggregate, or nulls.
enum Detail : uint8_t { kIsGrouped, kKeyColumns, kKeyOperators, kExpectedGroups, kCalls, kHaving };

// In nanoseconds.
constexpr double kKeyTime = 1;
constexpr double kBytesKeyTime = 6;
constexpr double kUngroupedCallTime = 0.3;
constexpr double kGroupedCallTime = 1;
constexpr double kCacheMissTime = 6;
constexpr double kNewGroupTime = 8;
constexpr double kExchangeTime = 8;
constexpr double kSmallDictionary = 3000;
constexpr double kCachedGroups = 30'000;

struct Aggregation {
  RelOptInfo* rel;
  PathTarget* target;
  bool is_grouped;
  List* clauses;  // Of the keys.
  List* having = NIL;
  List* calls = NIL;
};

Expr* argument_of(const Aggref* call) { return call->args == NIL ? nullptr : items<TargetEntry>(call->args)[0]->expr; }

// False if there is one that the engine leaves to PostgreSQL.
bool collect_calls(Aggregation& aggregation) {
  List* parts = pull_var_clause(as_node(list_of({aggregation.target->exprs, aggregation.having})),
                                PVC_INCLUDE_AGGREGATES | PVC_RECURSE_WINDOWFUNCS | PVC_INCLUDE_PLACEHOLDERS);
  for (Node* part : items<Node>(parts)) {
    if (IsA(part, GroupingFunc)) return false;
    if (!IsA(part, Aggref)) continue;
    if (!exec::AggregateFunction::of(castNode(Aggref, part)) || contain_volatile_functions(part)) return false;
    aggregation.calls = list_append_unique(aggregation.calls, part);
  }
  return true;
}

// The time for a row to find its group among so many, and for the group to be made and exchanged.
Cost grouping_cost(double rows, double groups, bool is_partial) {
  const double local_groups = std::min(groups, rows);
  return nanoseconds(rows * kCacheMissTime * std::min(1.0, groups / kCachedGroups) +
                     local_groups * (kNewGroupTime + (is_partial ? kExchangeTime : 0)));
}

Cost call_cost(PlannerInfo* root, const Aggref* call, const Path* input, double groups) {
  Cost cost = input->rows * (nanoseconds(groups > 1 ? kGroupedCallTime : kUngroupedCallTime) +
                             expression_cost(root, list_of({argument_of(call), call->aggfilter})));
  if (call->aggdistinct == NIL) return cost;
  const double values = estimate_groups(root, list_of({argument_of(call)}), input->rows);
  // Distinct values are usually underestimated, and a row costs a good deal in any case.
  return cost + input->rows * nanoseconds(kCacheMissTime / 2) +
         grouping_cost(input->rows, groups * values, input->parallel_workers > 0);
}

// Null if a key can't be hashed.
CustomPath* make_aggregate_path(PlannerInfo* root, const Aggregation& aggregation, Path* input, double all_rows) {
  List* keys = NIL;
  List* columns = NIL;
  List* operators = NIL;
  for (const SortGroupClause* clause : items<SortGroupClause>(aggregation.clauses)) {
    const int column = column_of(clause, input->pathtarget);
    if (column < 0) return nullptr;
    keys = lappend(keys, list_nth(input->pathtarget->exprs, column));
    if (!exec::Equality::supports(clause->eqop, exprType(as_node(llast(keys))))) return nullptr;
    columns = lappend_int(columns, column);
    operators = lappend_oid(operators, clause->eqop);
  }
  const double groups = estimate_groups(root, keys, all_rows);
  const bool is_partial = input->parallel_workers > 0;
  Cost cost = cost_as_input(root, input) + input->rows * nanoseconds(kKeyTime * list_length(keys)) +
              grouping_cost(input->rows, groups, is_partial);
  if (std::ranges::any_of(items<Node>(keys), [](Node* key) { return !get_typbyval(exprType(key)); })) {
    cost += input->rows * nanoseconds(kBytesKeyTime) * std::min(1.0, groups / kSmallDictionary);
  }
  for (const Aggref* call : items<Aggref>(aggregation.calls)) cost += call_cost(root, call, input, groups);

  List* details = list_of({makeBoolean(aggregation.is_grouped), columns, operators,
                           makeInteger(static_cast<int>(std::min<double>(groups, INT32_MAX))), aggregation.calls,
                           aggregation.having});
  CustomPath* path = make_path(kAggregateNode, aggregation.rel, aggregation.target,
                               list_of({with_vector_projection(root, aggregation.rel, input)}), details);
  path->path.parallel_aware = is_partial;
  const double own_groups = groups / parallel_divisor(input->parallel_workers);
  QualCost having_cost;
  cost_qual_eval(&having_cost, aggregation.having, root);
  set_costs(path, own_groups * clauselist_selectivity(root, aggregation.having, 0, JOIN_INNER, nullptr),
            cost + having_cost.startup + aggregation.target->cost.startup,
            own_groups * (having_cost.per_tuple + aggregation.target->cost.per_tuple));
  return path;
}

void offer(PlannerInfo* root, RelOptInfo* input, const Aggregation& aggregation) {
  Path* whole = cheapest_input(root, input->pathlist);
  if (whole == nullptr || (aggregation.is_grouped && !enable_hashagg)) return;
  List* scanned = list_concat_copy(whole->pathtarget->exprs, aggregation.calls);
  if (!can_be_scanned(scanned) || contain_volatile_functions(as_node(scanned))) return;
  CustomPath* serial = make_aggregate_path(root, aggregation, whole, whole->rows);
  if (serial == nullptr) return;
  const double rows = serial->path.rows;
  add_path(aggregation.rel, &serial->path);

  Path* part = cheapest_input(root, input->partial_pathlist);
  if (part == nullptr || !aggregation.rel->consider_parallel ||
      !is_parallel_safe(root, as_node(aggregation.target->exprs)))
    return;
  CustomPath* partial = make_aggregate_path(root, aggregation, part, whole->rows);
  if (partial == nullptr) return;
  // The Gather has a path of its own, since a list of paths frees those that it rejects.
  double gathered_rows = rows;
  add_path(
      aggregation.rel,
      &create_gather_path(root, aggregation.rel, &partial->path, aggregation.target, nullptr, &gathered_rows)->path);
  add_partial_path(aggregation.rel, &make_aggregate_path(root, aggregation, part, whole->rows)->path);
}

void plan_aggregate(PlannerInfo* root, const CustomPath& path, List* /*clauses*/, CustomScan& plan) {
  List* calls = detail<List>(path.custom_private, kCalls);
  extend_scan_tuple(plan, output_expressions(plan, 0));
  extend_scan_tuple(plan, calls);
  for (const Aggref* call : items<Aggref>(calls)) {
    plan.custom_exprs = lappend(lappend(plan.custom_exprs, argument_of(call)), call->aggfilter);
  }
  plan.scan.plan.qual = detail<List>(path.custom_private, kHaving);
  plan.custom_private = list_copy_head(path.custom_private, kCalls);
  note_whether_drained(root, false, plan);
}

void check_permission(Oid aggregate) {
  const AclResult result = object_aclcheck(ProcedureRelationId, aggregate, GetUserId(), ACL_EXECUTE);
  if (result != ACLCHECK_OK) aclcheck_error(result, OBJECT_AGGREGATE, get_func_name(aggregate));
  InvokeFunctionExecuteHook(aggregate);
}

std::unique_ptr<exec::Operator> start_aggregate(exec::Stage& stage, const CustomScan& plan,
                                                std::span<PlanState* const> children) {
  const List* details = plan.custom_private;
  const std::span<TargetEntry* const> scanned = items<TargetEntry>(plan.custom_scan_tlist);
  exec::AggregatePlan aggregate{
      .grouped = detail<Boolean>(details, kIsGrouped)->boolval,
      .expected_groups = static_cast<double>(detail<Integer>(details, kExpectedGroups)->ival)};
  for (int i = 0; i < list_length(detail<List>(details, kKeyColumns)); ++i) {
    const int column = list_nth_int(detail<List>(details, kKeyColumns), i);
    const Oid collation = pg_call([&] { return exprCollation(as_node(scanned[column]->expr)); });
    aggregate.keys.push_back({column, list_nth_oid(detail<List>(details, kKeyOperators), i), collation});
  }
  const std::span<Expr* const> inputs = items<Expr>(plan.custom_exprs);
  for (const TargetEntry* entry : scanned.last(inputs.size() / 2)) {
    const Aggref* call = castNode(Aggref, entry->expr);
    pg_call([call] { check_permission(call->aggfnoid); });
    const size_t first_input = 2 * aggregate.calls.size();
    aggregate.calls.push_back({call, inputs[first_input], inputs[first_input + 1]});
  }
  return std::make_unique<exec::Aggregate>(stage, children[0], std::move(aggregate));
}

void explain_aggregate(exec::Stage& /*stage*/, const CustomScan& plan, Explainer& out) {
  const List* columns = detail<List>(plan.custom_private, kKeyColumns);
  std::vector<std::string> keys(list_length(columns));
  for (int i = 0; i < list_length(columns); ++i) keys[i] = out.column_text(list_nth_int(columns, i));
  out.list("Group Key", keys);
  out.disk_usage();
}

}  // namespace

const NodeKind kAggregateNode("ColonnadeAggregate", {plan_aggregate, start_aggregate, explain_aggregate});

void offer_aggregate(PlannerInfo* root, RelOptInfo* input, RelOptInfo* grouped, const GroupPathExtraData& extra) {
  if (root->parse->groupingSets != NIL) return;
  Aggregation aggregation{grouped, grouped->reltarget, root->parse->groupClause != NIL, root->processed_groupClause,
                          castNode(List, extra.havingQual)};
  if (collect_calls(aggregation)) offer(root, input, aggregation);
}

void offer_distinct(PlannerInfo* root, RelOptInfo* input, RelOptInfo* distinct) {
  // Without keys, PostgreSQL needs only the first row.
  if (root->parse->hasDistinctOn || root->processed_distinctClause == NIL) return;
  offer(root, input, {distinct, root->upper_targets[UPPERREL_DISTINCT], true, root->processed_distinctClause});
}

}  // namespace colonnade::planner
