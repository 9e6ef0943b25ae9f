#include <algorithm>

#include "exec/aggregate/aggregate.h"
#include "pg/boundary.h"
#include "planner/estimate/groups.h"
#include "planner/vector/condition_order.h"
#include "planner/vector/cost.h"
#include "planner/vector/explainer.h"
#include "planner/vector/grouping_cost.h"
#include "planner/vector/grouping_limit.h"
#include "planner/vector/grouping_sets.h"
#include "planner/vector/grouping_stretches.h"
#include "planner/vector/node.h"
#include "planner/vector/project_node.h"
#include "planner/vector/substitution.h"

extern "C" {
#include "optimizer/clauses.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "utils/lsyscache.h"
}

namespace colonnade::planner {

extern const NodeKind kAggregateNode;

namespace {

using exec::AggregateFunction;
using exec::AggregatePlan;

struct AggregateDetails {
  AggregatePlan plan;
  List* groupings;
  List* calls;
  List* having;

  auto fields() { return std::tie(plan, groupings, calls, having); }
};

constexpr int kMaxSets = 64;

struct Aggregation {
  RelOptInfo* rel;
  PathTarget* target;
  bool is_grouped;
  List* clauses;             // Of the keys.
  bool makes_rows_of_query;  // Each group is one, up to ORDER BY and LIMIT.
  List* grouping_sets = NIL;
  List* having = NIL;
  List* groupings = NIL;  // The calls of GROUPING().
  List* calls = NIL;
};

// False if there is one that the engine leaves to PostgreSQL.
bool collect_calls(Aggregation& aggregation) {
  List* parts = pull_var_clause(as_node(list_of({aggregation.target->exprs, aggregation.having})),
                                PVC_INCLUDE_AGGREGATES | PVC_RECURSE_WINDOWFUNCS | PVC_INCLUDE_PLACEHOLDERS);
  for (Node* part : items<Node>(parts)) {
    if (IsA(part, GroupingFunc)) aggregation.groupings = list_append_unique(aggregation.groupings, part);
    if (!IsA(part, Aggref)) continue;
    if (!exec::AggregateFunction::of(castNode(Aggref, part))) return false;
    // Of two states of one hashed subplan, only the first would notice that a parameter has changed.
    if (aggregation.grouping_sets != NIL && contain_subplans(part)) return false;
    aggregation.calls = list_append_unique(aggregation.calls, part);
  }
  return true;
}

// Null if the engine can't do it.
CustomPath* make_aggregate_path(PlannerInfo* root, const Aggregation& aggregation, Path* input, double all_rows) {
  pg::Array<AggregatePlan::Key> keys;
  List* expressions = NIL;
  for (const SortGroupClause* clause : items<SortGroupClause>(aggregation.clauses)) {
    const int column = column_of(clause, input->pathtarget);
    Node* key = column < 0 ? nullptr : items<Node>(input->pathtarget->exprs)[column];
    if (key == nullptr || !Equality::supports(clause->eqop, exprType(key))) return nullptr;
    keys.push_back({column, clause->eqop, exprCollation(key)});
    expressions = lappend(expressions, key);
  }
  if (aggregation.grouping_sets != NIL && !can_null_keys(expressions, input->pathtarget->exprs)) return nullptr;

  const auto sets =
      sets_of(aggregation.grouping_sets, aggregation.clauses, aggregation.is_grouped, aggregation.groupings);
  const AggregatePlan::Limit limit = aggregation.makes_rows_of_query
                                         ? limit_on_groups(root, aggregation.clauses, expressions, input, all_rows)
                                         : AggregatePlan::Limit{};
  // Where the order is free, the threshold is soon strict, and a scan reads little but the key.
  const bool drops_most_rows = limit.groups > 0 && root->parse->sortClause == NIL;
  Cost cost = cost_as_input(root, input) * (drops_most_rows && IS_SIMPLE_REL(input->parent) ? kLeastShareRead : 1);
  double groups = 0;
  double distinct_bytes = 0;
  for (const AggregatePlan::Set& set : sets) {
    List* own_keys = NIL;
    for (const int place : set.keys) own_keys = lappend(own_keys, list_nth(expressions, place));
    const double own_groups = estimate_groups(root, own_keys, all_rows);
    cost += drops_most_rows ? grouping_cost(root, NIL, NIL, input, limit.groups)
                            : grouping_cost(root, own_keys, aggregation.calls, input, own_groups);
    groups += own_groups;
    if (sets.size() > 1) distinct_bytes += bytes_of_distinct_values(root, aggregation.calls, own_groups, all_rows);
  }
  // Processes exchange the distinct values of all sets at once, which could take many times the input's size on disk.
  if (input->parallel_workers > 0 && distinct_bytes > static_cast<double>(get_hash_memory_limit())) return nullptr;

  const auto stretches = stretches_for(root, aggregation.grouping_sets == NIL ? expressions : NIL, groups);
  List* details =
      pack(AggregateDetails{{keys, sets, static_cast<int>(std::min<double>(groups, INT32_MAX)), limit, stretches},
                            aggregation.groupings,
                            aggregation.calls,
                            aggregation.having});
  CustomPath* path = make_path(kAggregateNode, aggregation.rel, aggregation.target,
                               list_of({with_vector_projection(root, aggregation.rel, input)}), details);
  path->path.parallel_aware = input->parallel_workers > 0;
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
  if (!can_be_scanned(scanned) || has_effects(root, scanned)) return;
  CustomPath* serial = make_aggregate_path(root, aggregation, whole, whole->rows);
  if (serial == nullptr) return;

  Path* best = &serial->path;
  Path* part = cheapest_input(root, input->partial_pathlist);
  const bool can_share = part != nullptr && aggregation.rel->consider_parallel &&
                         is_parallel_safe(root, as_node(aggregation.target->exprs));
  CustomPath* partial = can_share ? make_aggregate_path(root, aggregation, part, whole->rows) : nullptr;
  Path* gathered = nullptr;
  if (partial != nullptr) {
    double rows = serial->path.rows;
    gathered = &create_gather_path(root, aggregation.rel, &partial->path, aggregation.target, nullptr, &rows)->path;
    if (gathered->total_cost < best->total_cost) best = gathered;
    // The Gather has a path of its own, since a list of paths frees those that it rejects.
    add_partial_path(aggregation.rel, &make_aggregate_path(root, aggregation, part, whole->rows)->path);
  }
  const Path* best_input = best == gathered ? part : whole;
  if (yields_batches(best_input) || whole->rows >= kLeastSubstitutedRows)
    drop_underpriced(root, aggregation.rel->pathlist, *best,
                     cost_as_input(root, best_input) + (best == gathered ? parallel_setup_cost : 0));
  add_path(aggregation.rel, &serial->path);
  if (gathered != nullptr) add_path(aggregation.rel, gathered);
}

void plan_aggregate(PlannerInfo* root, const CustomPath& path, List* /*clauses*/, CustomScan& plan) {
  const auto details = details_of<AggregateDetails>(path);
  const bool has_sets = details.plan.sets.size() > 1;
  List* columns = output_expressions(plan, 0);
  for (const Aggref* call : items<Aggref>(details.calls))
    plan.custom_exprs = list_concat(plan.custom_exprs, AggregateFunction::inputs_of(call));
  if (has_sets) {
    columns = with_nullable_keys(root, columns, details.plan.keys);
    // A window above asks also for the columns within a key, marked as the key is.
    List* outputs =
        pull_var_clause(as_node(path.path.pathtarget->exprs), PVC_INCLUDE_AGGREGATES | PVC_INCLUDE_PLACEHOLDERS);
    for (Node*& column : changeable_items<Node>(columns)) {
      if (Node* marked = IsA(column, Var) ? find_column(column, outputs) : nullptr) column = marked;
    }
    plan.custom_exprs = match_nulling(plan.custom_exprs, columns);
  }
  for (List* part : {columns, details.groupings, details.calls}) extend_scan_tuple(plan, part);
  // With grouping sets, PostgreSQL leaves the conditions as they were written.
  plan.scan.plan.qual = has_sets ? details.having : in_order_of_evaluation(root, details.having);
  plan.custom_private = pack(details.plan);
}

std::span<TargetEntry* const> calls_in(const CustomScan& plan, const AggregatePlan& details) {
  const Plan* child = plan.custom_plans == NIL ? outerPlan(&plan) : items<Plan>(plan.custom_plans)[0];
  return items<TargetEntry>(plan.custom_scan_tlist)
      .subspan(list_length(child->targetlist) + details.sets[0].groupings.size());
}

std::unique_ptr<exec::Operator> start_aggregate(exec::Driver& driver, const CustomScan& plan,
                                                std::span<PlanState* const> children) {
  const auto details = plan_details<AggregatePlan>(plan);
  for (const TargetEntry* entry : calls_in(plan, details))
    pg_call([entry] { exec::check_permission(castNode(Aggref, entry->expr)); });
  return std::make_unique<exec::Aggregate>(driver, children[0], details);
}

void explain_aggregate(exec::Driver& /*driver*/, const CustomScan& plan, Explainer& out) {
  const auto aggregate = plan_details<AggregatePlan>(plan);
  std::vector<std::string> keys;
  keys.reserve(aggregate.keys.size());
  for (const AggregatePlan::Key& key : aggregate.keys) keys.push_back(out.column_text(key.column));
  out.list("Group Key", keys);
  if (aggregate.limit.groups > 0)
    out.text("First Groups", std::to_string(aggregate.limit.groups) + " by " + out.column_text(aggregate.limit.column));
  if (aggregate.stretches.key >= 0)
    out.text("Partitions by", out.column_text(aggregate.keys[aggregate.stretches.key].column));
  if (aggregate.sets.size() > 1) out.text("Grouping Sets", std::to_string(aggregate.sets.size()));
  std::vector<std::string> calls;
  for (const TargetEntry* entry : calls_in(plan, aggregate)) {
    const auto function = AggregateFunction::of(castNode(Aggref, entry->expr));
    if (function && !function->has_kernel) calls.push_back(out.text_of(entry->expr));
  }
  out.list("Without Kernel", calls);
}

void offer_grouping(PlannerInfo* root, RelOptInfo* input, RelOptInfo* grouped, const GroupPathExtraData& extra) {
  const Query& query = *root->parse;
  // One set alone, such as (), is left to PostgreSQL.
  if (list_length(query.groupingSets) == 1 || list_length(query.groupingSets) > kMaxSets) return;
  Aggregation aggregation{grouped,
                          grouped->reltarget,
                          query.groupClause != NIL,
                          root->processed_groupClause,
                          query.groupingSets == NIL && extra.havingQual == nullptr && !query.hasWindowFuncs &&
                              !query.hasTargetSRFs && query.distinctClause == NIL,
                          query.groupingSets,
                          castNode(List, extra.havingQual)};
  if (collect_calls(aggregation)) offer(root, input, aggregation);
}

void offer_aggregate(PlannerInfo* root, UpperRelationKind stage, RelOptInfo* input, RelOptInfo* output, void* extra) {
  if (stage == UPPERREL_GROUP_AGG) offer_grouping(root, input, output, *static_cast<GroupPathExtraData*>(extra));
  // Without keys, PostgreSQL needs only the first row.
  if (stage == UPPERREL_DISTINCT && !root->parse->hasDistinctOn && root->processed_distinctClause != NIL)
    offer(root, input, {output, root->upper_targets[UPPERREL_DISTINCT], true, root->processed_distinctClause, true});
}

// Null if there is nothing against them.
const char* reason_against_calls(const Plan& plan, const List* subplans) {
  const char* reason = nullptr;
  exec::any_node(list_of({plan.targetlist, plan.qual}), [&](Node* node) {
    if (!IsA(node, Aggref)) return false;
    const Aggref* call = castNode(Aggref, node);
    if (!AggregateFunction::of(call) || exec::has_effects(node, subplans))
      reason = psprintf("this call of %s has no vector form", get_func_name(call->aggfnoid));
    return reason != nullptr;
  });
  return reason;
}

// The planner makes some without asking, as under UNION or on the inner side of IN. They have no aggregates.
Substitution substitute_for_aggregate(Plan& plan, const Uses& /*uses*/, const List* subplans) {
  if (!IsA(&plan, Agg) || DO_AGGSPLIT_COMBINE(castNode(Agg, &plan)->aggsplit)) return {};
  const Agg& stock = *castNode(Agg, &plan);
  if (const char* reason = reason_against_calls(plan, subplans)) return {.reason_against = reason};
  pg::Array<AggregatePlan::Key> keys;
  pg::Array<int> places;
  for (int i = 0; i < stock.numCols; ++i) {
    Node* key = as_node(items<TargetEntry>(plan.lefttree->targetlist)[stock.grpColIdx[i] - 1]->expr);
    if (!Equality::supports(stock.grpOperators[i], exprType(key))) return {.reason_against = "a key can't be hashed"};
    keys.push_back({stock.grpColIdx[i] - 1, stock.grpOperators[i], stock.grpCollations[i]});
    places.push_back(i);
  }
  if (stock.groupingSets != NIL)
    return {.reason_against =
                "it has too many grouping sets, or a constant key, or the planner expected it to be cheaper"};
  if (stock.aggstrategy != AGG_HASHED || plan.qual != NIL || keys.empty() ||
      plan.lefttree->plan_rows < kLeastSubstitutedRows ||
      exec::any_node(plan.targetlist, [](Node* node) { return IsA(node, Aggref); }))
    return {.reason_against = "the planner expected it to be cheaper"};
  if (!can_substitute(plan, plan.lefttree)) return {.reason_against = "a column is an anonymous record"};
  const AggregatePlan::Set set{true, places};
  return {&make_substitute(kAggregateNode, plan, plan.lefttree, pack(AggregatePlan{keys, {&set, 1}, 0}))->scan.plan};
}

}  // namespace

const NodeKind kAggregateNode("ColonnadeAggregate", {.offer_upper = offer_aggregate,
                                                     .plan = plan_aggregate,
                                                     .substitute = substitute_for_aggregate,
                                                     .start = start_aggregate,
                                                     .explain = explain_aggregate});

}  // namespace colonnade::planner
