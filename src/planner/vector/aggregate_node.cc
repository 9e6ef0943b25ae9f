#include <algorithm>

#include "exec/aggregate/aggregate.h"
#include "pg/boundary.h"
#include "planner/vector/condition_order.h"
#include "planner/vector/cost.h"
#include "planner/vector/explainer.h"
#include "planner/vector/group_estimate.h"
#include "planner/vector/grouping_cost.h"
#include "planner/vector/grouping_sets.h"
#include "planner/vector/node.h"
#include "planner/vector/planning.h"
#include "planner/vector/project_node.h"
#include "planner/vector/substitution.h"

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

// A plan has those before kGroupings. Its custom_exprs are the argument and the FILTER of each aggregate, or nulls.
enum Detail : uint8_t {
  kIsGrouped,
  kKeyColumns,
  kKeyOperators,
  kSets,
  kGroupingValues,  // A list for each set.
  kExpectedGroups,
  kGroupings,
  kCalls,
  kHaving,
};

constexpr int kMaxSets = 64;

struct Aggregation {
  RelOptInfo* rel;
  PathTarget* target;
  bool is_grouped;
  List* clauses;  // Of the keys.
  List* sets;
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
    const auto function = exec::AggregateFunction::of(castNode(Aggref, part));
    if (!function) return false;
    // Of two states of one hashed subplan, only the first would notice that a parameter has changed.
    const bool is_compiled_twice =
        list_length(aggregation.sets) > 1 || function->kind == exec::AggregateFunction::Kind::kSpread;
    if (is_compiled_twice && contain_subplans(part)) return false;
    aggregation.calls = list_append_unique(aggregation.calls, part);
  }
  return true;
}

struct Keys {
  List* expressions = NIL;
  List* columns = NIL;
  List* operators = NIL;
};

// Empty if one can't be hashed.
std::optional<Keys> find_keys(List* clauses, const PathTarget* input) {
  Keys keys;
  for (const SortGroupClause* clause : items<SortGroupClause>(clauses)) {
    const int column = column_of(clause, input);
    if (column < 0 || !Equality::supports(clause->eqop, exprType(items<Node>(input->exprs)[column])))
      return std::nullopt;
    keys.expressions = lappend(keys.expressions, list_nth(input->exprs, column));
    keys.columns = lappend_int(keys.columns, column);
    keys.operators = lappend_oid(keys.operators, clause->eqop);
  }
  return keys;
}

// Null if the engine can't do it.
CustomPath* make_aggregate_path(PlannerInfo* root, const Aggregation& aggregation, Path* input, double all_rows) {
  const std::optional<Keys> keys = find_keys(aggregation.clauses, input->pathtarget);
  if (!keys || (list_length(aggregation.sets) > 1 && !can_null_keys(keys->expressions, input->pathtarget->exprs)))
    return nullptr;

  Cost cost = cost_as_input(root, input);
  double groups = 0;
  List* values = NIL;
  for (const List* set : items<List>(aggregation.sets)) {
    List* own_keys = NIL;
    for (int i = 0; i < list_length(set); ++i)
      own_keys = lappend(own_keys, list_nth(keys->expressions, list_nth_int(set, i)));
    const double own_groups = estimate_groups(root, own_keys, all_rows);
    if (!group_fits(aggregation.calls, all_rows / own_groups)) return nullptr;
    cost += grouping_cost(root, own_keys, aggregation.calls, input, own_groups);
    groups += own_groups;
    values = lappend(values, grouping_values(aggregation.groupings, set, aggregation.clauses));
  }

  List* details = list_of({makeBoolean(aggregation.is_grouped), keys->columns, keys->operators, aggregation.sets,
                           values, makeInteger(static_cast<int>(std::min<double>(groups, INT32_MAX))),
                           aggregation.groupings, aggregation.calls, aggregation.having});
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

// Where few rows are expected, sorting and grouping them one by one looks as cheap as vectors do, and would win by its
// order. But it is ten times slower if the estimate is wrong, as that of a join often is.
bool is_close_rival(const Path& rival, const Path& own) {
  return rival.startup_cost >= kClearlyCheaper * own.total_cost;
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
  if (yields_batches(best == gathered ? part : whole)) drop_rivals(aggregation.rel->pathlist, *best, is_close_rival);
  add_path(aggregation.rel, &serial->path);
  if (gathered != nullptr) add_path(aggregation.rel, gathered);
}

void plan_aggregate(PlannerInfo* root, const CustomPath& path, List* /*clauses*/, CustomScan& plan) {
  const List* details = path.custom_private;
  List* columns = output_expressions(plan, 0);
  for (const Aggref* call : items<Aggref>(detail<List>(details, kCalls))) {
    plan.custom_exprs =
        lappend(lappend(plan.custom_exprs, exec::AggregateFunction::argument_of(call)), call->aggfilter);
  }
  if (list_length(detail<List>(details, kSets)) > 1) {
    columns = with_nullable_keys(root, columns, detail<List>(details, kKeyColumns));
    plan.custom_exprs = match_nulling(plan.custom_exprs, columns);
  }
  for (List* part : {columns, detail<List>(details, kGroupings), detail<List>(details, kCalls)})
    extend_scan_tuple(plan, part);
  // With grouping sets, PostgreSQL leaves the conditions as they were written.
  List* having = detail<List>(details, kHaving);
  plan.scan.plan.qual = root->parse->groupingSets != NIL ? having : in_order_of_evaluation(root, having);
  plan.custom_private = list_copy_head(details, kGroupings);
}

void check_permission(Oid aggregate) {
  const AclResult result = object_aclcheck(ProcedureRelationId, aggregate, GetUserId(), ACL_EXECUTE);
  if (result != ACLCHECK_OK) aclcheck_error(result, OBJECT_AGGREGATE, get_func_name(aggregate));
  InvokeFunctionExecuteHook(aggregate);
}

exec::AggregatePlan::Set set_of(const CustomScan& plan, int index) {
  const List* details = plan.custom_private;
  const List* sets = detail<List>(details, kSets);
  const List* places = detail<List>(sets, index);
  exec::AggregatePlan::Set set{.grouped = list_length(sets) > 1 ? places != NIL
                                                                : detail<Boolean>(details, kIsGrouped)->boolval};
  for (int place = 0; place < list_length(detail<List>(details, kKeyColumns)); ++place) {
    const int column = list_nth_int(detail<List>(details, kKeyColumns), place);
    if (!list_member_int(places, place)) {
      set.null_columns.push_back(column);
      continue;
    }
    Expr* key = items<TargetEntry>(plan.custom_scan_tlist)[column]->expr;
    set.keys.push_back({column, list_nth_oid(detail<List>(details, kKeyOperators), place),
                        pg_call([key] { return exprCollation(as_node(key)); })});
  }
  const List* values = detail<List>(detail<List>(details, kGroupingValues), index);
  for (int i = 0; i < list_length(values); ++i) set.groupings.push_back(list_nth_int(values, i));
  return set;
}

std::unique_ptr<exec::Operator> start_aggregate(exec::Driver& driver, const CustomScan& plan,
                                                std::span<PlanState* const> children) {
  const List* details = plan.custom_private;
  exec::AggregatePlan aggregate{
      .child_width = exec::width_of(children[0]),
      .expected_groups = static_cast<double>(detail<Integer>(details, kExpectedGroups)->ival)};
  for (int i = 0; i < list_length(detail<List>(details, kSets)); ++i) aggregate.sets.push_back(set_of(plan, i));
  const std::span<Expr* const> inputs = items<Expr>(plan.custom_exprs);
  for (const TargetEntry* entry : items<TargetEntry>(plan.custom_scan_tlist).last(inputs.size() / 2)) {
    const Aggref* call = castNode(Aggref, entry->expr);
    pg_call([call] { check_permission(call->aggfnoid); });
    const size_t first_input = 2 * aggregate.calls.size();
    aggregate.calls.push_back({call, inputs[first_input], inputs[first_input + 1]});
  }
  return std::make_unique<exec::Aggregate>(driver, children[0], std::move(aggregate));
}

void explain_aggregate(exec::Driver& /*driver*/, const CustomScan& plan, Explainer& out) {
  const List* columns = detail<List>(plan.custom_private, kKeyColumns);
  std::vector<std::string> keys(list_length(columns));
  for (int i = 0; i < list_length(columns); ++i) keys[i] = out.column_text(list_nth_int(columns, i));
  out.list("Group Key", keys);
  const List* sets = detail<List>(plan.custom_private, kSets);
  if (list_length(sets) > 1) out.text("Grouping Sets", std::to_string(list_length(sets)));
  out.disk_usage();
}

}  // namespace

const NodeKind kAggregateNode("ColonnadeAggregate", {plan_aggregate, start_aggregate, explain_aggregate});

void offer_aggregate(PlannerInfo* root, RelOptInfo* input, RelOptInfo* grouped, const GroupPathExtraData& extra) {
  const Query& query = *root->parse;
  // One set alone, such as (), is left to PostgreSQL.
  if (list_length(query.groupingSets) == 1 || list_length(query.groupingSets) > kMaxSets) return;
  Aggregation aggregation{grouped,
                          grouped->reltarget,
                          query.groupClause != NIL,
                          root->processed_groupClause,
                          sets_of(query.groupingSets, root->processed_groupClause),
                          castNode(List, extra.havingQual)};
  if (collect_calls(aggregation)) offer(root, input, aggregation);
}

void offer_distinct(PlannerInfo* root, RelOptInfo* input, RelOptInfo* distinct) {
  List* clauses = root->processed_distinctClause;
  // Without keys, PostgreSQL needs only the first row.
  if (root->parse->hasDistinctOn || clauses == NIL) return;
  offer(root, input, {distinct, root->upper_targets[UPPERREL_DISTINCT], true, clauses, sets_of(NIL, clauses)});
}

// As under UNION, or on the inner side of IN.
Plan* substitute_for_distinct(Agg& distinct) {
  const Plan& plan = distinct.plan;
  const bool is_plain = distinct.aggstrategy == AGG_HASHED && distinct.groupingSets == NIL && plan.qual == NIL;
  if (!is_plain || distinct.numCols == 0 || plan.lefttree->plan_rows < kLeastSubstitutedRows) return nullptr;
  List* columns = NIL;
  List* operators = NIL;
  List* places = NIL;
  for (int i = 0; i < distinct.numCols; ++i) {
    Node* key = as_node(items<TargetEntry>(plan.lefttree->targetlist)[distinct.grpColIdx[i] - 1]->expr);
    if (!Equality::supports(distinct.grpOperators[i], exprType(key)) || exprCollation(key) != distinct.grpCollations[i])
      return nullptr;
    columns = lappend_int(columns, distinct.grpColIdx[i] - 1);
    operators = lappend_oid(operators, distinct.grpOperators[i]);
    places = lappend_int(places, i);
  }
  return make_substitute(
      kAggregateNode, plan,
      list_of({makeBoolean(true), columns, operators, list_of({places}), list_of({NIL}), makeInteger(0)}));
}

}  // namespace colonnade::planner
