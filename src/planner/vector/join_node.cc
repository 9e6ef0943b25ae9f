#include "planner/vector/join_node.h"

#include <algorithm>

#include "exec/join/hash_join.h"
#include "pg/version/differences.h"
#include "planner/vector/condition_order.h"
#include "planner/vector/cost.h"
#include "planner/vector/explainer.h"
#include "planner/vector/join_cost.h"
#include "planner/vector/node.h"
#include "planner/vector/planning.h"
#include "planner/vector/semi_join.h"
#include "planner/vector/stepping.h"

extern "C" {
#include "optimizer/clauses.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/restrictinfo.h"
#include "parser/parsetree.h"
#include "utils/lsyscache.h"
}

namespace colonnade::planner {

extern const NodeKind kJoinNode;

namespace {

struct JoinDetails {
  exec::JoinPlan plan;
  List* conditions;  // After the keys' comparisons and the bounds' operands.
  List* filters;
  List* outputs;
  List* stand_ins;

  auto fields() { return std::tie(plan, conditions, filters, outputs, stand_ins); }
};

// The comparison with the outer side on the left, or null if the restriction can't be a key.
OpExpr* as_key(const RestrictInfo* restriction, const RelOptInfo* outer, const RelOptInfo* inner) {
  if (!restriction->can_join || !OidIsValid(restriction->hashjoinoperator)) return nullptr;
  const auto spans = [&](const RelOptInfo* left, const RelOptInfo* right) {
    return bms_is_subset(restriction->left_relids, left->relids) &&
           bms_is_subset(restriction->right_relids, right->relids);
  };
  OpExpr* comparison = castNode(OpExpr, restriction->clause);
  if (!Equality::supports(comparison->opno, exprType(as_node(linitial(comparison->args))))) return nullptr;
  if (spans(outer, inner)) return comparison;
  if (!spans(inner, outer) || !OidIsValid(get_commutator(comparison->opno))) return nullptr;
  comparison = copy_of_node(comparison);
  CommuteOpExpr(comparison);
  return comparison;
}

void classify_restrictions(PlannerInfo* root, Join& join, const RelOptInfo* outer, const RelOptInfo* inner) {
  for (RestrictInfo* restriction : items<RestrictInfo>(in_order_of_evaluation(root, join.restrictions))) {
    if (restriction->pseudoconstant) continue;
    if (IS_OUTER_JOIN(join.type) && RINFO_IS_PUSHED_DOWN(restriction, join.rel->relids)) {
      join.filters = lappend(join.filters, restriction->clause);
    } else if (OpExpr* key = as_key(restriction, outer, inner)) {
      join.keys = lappend(join.keys, key);
      join.key_restrictions = lappend(join.key_restrictions, restriction);
    } else {
      join.conditions = lappend(join.conditions, restriction->clause);
    }
  }
}

// The join must only pass columns on. A placeholder that is first computed here would need its Vars with two sets of
// nulling marks.
//
// A change to a partitioned table has stand-ins for each partition's `ctid`, which a scan tuple can't have.
bool passes_columns_on(const PlannerInfo* root, const Join& join, const RelOptInfo* outer, const RelOptInfo* inner) {
  List* inputs = list_concat_copy(outer->reltarget->exprs, inner->reltarget->exprs);
  const auto is_input = [inputs](Node* column) { return IsA(column, Var) || find_column(column, inputs) != nullptr; };
  const auto is_column = [](Node* node) { return IsA(node, Var) || IsA(node, PlaceHolderVar); };
  const auto is_new_placeholder = [&](Node* node) { return IsA(node, PlaceHolderVar) && !is_input(node); };
  const auto is_stand_in = [](Node* node) { return IsA(node, Var) && castNode(Var, node)->varno == ROWID_VAR; };
  // A source that is no table comes whole, in case the statement must recheck a row. Nothing looks into those.
  List* looked_into = inputs;
  if (changes_rows(root)) {
    looked_into = NIL;
    for (Node* input : items<Node>(inputs)) {
      if (!IsA(input, Var) || castNode(Var, input)->varattno != 0) looked_into = lappend(looked_into, input);
    }
  }
  return can_be_scanned(looked_into) && std::ranges::none_of(items<Node>(inputs), is_stand_in) &&
         std::ranges::all_of(items<Node>(inputs), is_column) &&
         std::ranges::all_of(items<Node>(join.rel->reltarget->exprs), is_input) &&
         !exec::any_node(list_of({join.keys, join.conditions, join.filters}), is_new_placeholder);
}

// MERGE takes a view's old row from its last join, as columns without the nulling marks that their other uses have. A
// scan tuple can have only one set.
bool makes_rows_of_merged_view(const PlannerInfo* root, const RelOptInfo* joined) {
  const Query& query = *root->parse;
  return query.commandType == CMD_MERGE && rt_fetch(query.resultRelation, query.rtable)->relkind == RELKIND_VIEW &&
         bms_equal(joined->relids, root->all_query_rels);
}

// With no key, all rows share one chain of the table, and a spill would read the probe side many times.
bool suits_all_pairs(const Path* probe, const Path* build) {
  constexpr double kLeastRows = 15'000;
  return probe->rows >= std::max(kLeastRows, build->rows) && fits_in_memory(build->parent);
}

// A recursion would read the whole table at each of its steps, and the planner can't tell how few rows a range has.
bool is_better_by_index(PlannerInfo* root, const RelOptInfo* step, const RelOptInfo* table) {
  const auto takes_step = [step](const Path* path) { return bms_overlap(PATH_REQ_OUTER(path), step->relids); };
  for (int index = -1; (index = bms_next_member(step->relids, index)) >= 0;) {
    if (root->simple_rte_array[index]->self_reference)
      return std::ranges::any_of(items<Path>(table->pathlist), takes_step);
  }
  return false;
}

// If it `shares_build`, that child may be partial.
Path* make_join_path(PlannerInfo* root, const Join& join, Path* probe, Path* build, bool shares_build = false) {
  const exec::JoinPlan plan = plan_of_join(root, join, probe, build, shares_build);
  List* details =
      pack(JoinDetails{plan, list_concat(list_concat_copy(join.keys, join.ranges.operands), join.conditions),
                       join.filters, join.rel->reltarget->exprs, join.stand_ins});
  CustomPath* path = make_path(kJoinNode, join.rel, join.rel->reltarget, list_of({probe, build}), details);
  path->custom_restrictinfo = join.restrictions;
  path->path.parallel_aware = shares_build;
  set_join_costs(root, join, plan, probe, build, path);
  return &path->path;
}

void plan_join(PlannerInfo* root, const CustomPath& path, List* /*clauses*/, CustomScan& plan) {
  auto details = details_of<JoinDetails>(path);
  // In case the build side is larger than expected.
  if (details.plan.expected == exec::JoinPlan::Expected::kOneTable) {
    const auto children = items<Path>(path.custom_paths);
    details.plan.band_key =
        band_key_of(root, list_copy_head(details.conditions, details.plan.key_count), children[0], children[1]);
  }
  // The scan tuple has each column once, with the nulling marks that the nodes above give it.
  List* columns = match_nulling(list_concat(output_expressions(plan, 0), output_expressions(plan, 1)), details.outputs);
  extend_scan_tuple(plan, columns);
  plan.custom_exprs = match_nulling(details.conditions, columns);
  plan.scan.plan.qual = match_nulling(details.filters, columns);
  const auto place_of = [columns](const Node* column) {
    return static_cast<int>(std::ranges::find(items<Node>(columns), find_column(column, columns)) -
                            items<Node>(columns).begin());
  };
  pg::Array<exec::EqualColumns> equal_columns;
  for (const List* pair : items<List>(details.stand_ins))
    equal_columns.push_back({place_of(items<Node>(pair)[0]), place_of(items<Node>(pair)[1])});
  details.plan.equal_columns = equal_columns;
  plan.custom_private = pack(details.plan);
}

std::unique_ptr<exec::Operator> start_join(exec::Driver& driver, const CustomScan& plan,
                                           std::span<PlanState* const> children) {
  return std::make_unique<exec::HashJoin>(driver, children[0], children[1], plan_details<exec::JoinPlan>(plan));
}

const char* name_of(JoinType type) {
  switch (type) {
    case JOIN_LEFT: return "Left";
    case JOIN_RIGHT: return "Right";
    case JOIN_FULL: return "Full";
    case JOIN_SEMI: return "Semi";
    case JOIN_ANTI: return "Anti";
    case JOIN_RIGHT_SEMI: return "Right Semi";
    case JOIN_RIGHT_ANTI: return "Right Anti";
    default: return "Inner";
  }
}

void explain_join(exec::Driver& /*driver*/, const CustomScan& plan, Explainer& out) {
  const auto join = plan_details<exec::JoinPlan>(plan);
  List* conditions = pg_call([&] { return join.conditions_in(plan); });
  out.text("Join Type", name_of(join.type));
  out.conditions("Hash Cond", pg_call([&] { return join.keys_in(plan); }));
  std::vector<std::string> bounds;
  for (auto operand = join.operands_in(plan).begin(); const exec::RangeBound& bound : join.bounds) {
    bounds.push_back(out.text_of(operand[0]) + (bound.build_is_less ? " >" : " <") + (bound.is_strict ? " " : "= ") +
                     out.text_of(operand[1]));
    operand += 2;
  }
  out.list("Range Cond", bounds);
  out.conditions("Join Filter", conditions);
  if (conditions != NIL) out.total("Rows Removed by Join Filter", exec::Counter::kRowsRemovedByJoinFilter);
  out.total_if_any("Key Bands", exec::Counter::kBands);
  out.total_if_any("Rows Outside Bands", exec::Counter::kStrayRows);
}

// Whether the relation has a path that is sure to be kept in place of this one.
bool is_outdone(const Path& own, const RelOptInfo* joined) {
  return std::ranges::any_of(items<Path>(joined->pathlist), [&](const Path* rival) {
    return rival->param_info == nullptr && pg::disabled_nodes_of(*rival) <= pg::disabled_nodes_of(own) &&
           rival->parallel_safe >= own.parallel_safe && rival->total_cost < own.startup_cost / 3;
  });
}

// Unless they share the build, the processes can't tell which build rows found no match at all.
void offer_partial_joins(PlannerInfo* root, const Join& join, Path* probe, RelOptInfo* inner) {
  const auto offer = [&](Path* build, bool shares_build) {
    if (build == nullptr) return;
    Path* path = make_join_path(root, join, probe, build, shares_build);
    drop_rivals(join.rel->partial_pathlist, *path, is_risky_join);
    add_partial_path(join.rel, path);
  };
  const bool must_share = exec::JoinRules::of(join.type)->tracks_build_rows();
  if (!must_share || enable_parallel_hash) offer(cheapest_input(root, inner->pathlist, true), must_share);
  if (enable_parallel_hash) offer(cheapest_input(root, inner->partial_pathlist), true);
}

void offer_join(PlannerInfo* root, RelOptInfo* joined, RelOptInfo* outer, RelOptInfo* inner, JoinType type,
                const JoinPathExtraData& extra) {
  const auto rules = exec::JoinRules::of(type);
  if (!enable_hashjoin || !rules || !bms_is_empty(joined->lateral_relids)) return;
  if (makes_rows_of_merged_view(root, joined)) return;
  Path* probe = cheapest_input(root, outer->pathlist);
  Path* build = cheapest_input(root, inner->pathlist);
  if (probe == nullptr || build == nullptr) return;
  Path* partial_probe = cheapest_input(root, outer->partial_pathlist);
  if (!yields_batches(probe) && !yields_batches(build) && (partial_probe == nullptr || !yields_batches(partial_probe)))
    return;

  Join join{.rel = joined, .type = type, .restrictions = extra.restrictlist};
  classify_restrictions(root, join, outer, inner);
  join.ranges = find_range_bounds(root, join.conditions, outer, inner);
  estimate_buckets(root, join, outer, inner);
  if (type == JOIN_SEMI || type == JOIN_RIGHT_SEMI) {
    const auto stand_ins = find_stand_ins(*joined, *(type == JOIN_SEMI ? inner : outer), join.restrictions);
    if (!stand_ins) return;
    join.stand_ins = *stand_ins;
  }
  const bool is_allowed =
      join.keys != NIL || (enable_nestloop && (join.ranges.operands != NIL || suits_all_pairs(probe, build)));
  if (!is_allowed) return;
  if (join.keys == NIL && (is_better_by_index(root, outer, inner) || is_better_by_index(root, inner, outer))) return;
  // A wide join has too many columns to look at for each pair of inputs.
  Path* serial = make_join_path(root, join, probe, build);
  if (is_outdone(*serial, joined) || !passes_columns_on(root, join, outer, inner)) return;
  if (has_effects(root, list_of({join.keys, join.conditions})) || comes_row_by_row(root, outer)) return;
  drop_rivals(joined->pathlist, *serial, is_risky_join);
  add_path(joined, serial);

  if (joined->consider_parallel && partial_probe != nullptr) offer_partial_joins(root, join, partial_probe, inner);
}

}  // namespace

// A join keeps the order of its probe rows, unless it puts them in partitions.
const RelOptInfo* ordering_table(const Path* path) {
  while (IsA(path, CustomPath) && reinterpret_cast<const CustomPath*>(path)->methods == &kJoinNode) {
    const auto& join = *reinterpret_cast<const CustomPath*>(path);
    if (details_of<JoinDetails>(join).plan.expected == exec::JoinPlan::Expected::kPartitions) return nullptr;
    path = items<Path>(join.custom_paths)[0];
  }
  const RelOptInfo* table = path->parent;
  return IS_SIMPLE_REL(table) && table->rtekind == RTE_RELATION && yields_batches(path) ? table : nullptr;
}

const NodeKind kJoinNode("ColonnadeHashJoin",
                         {.offer_join = offer_join, .plan = plan_join, .start = start_join, .explain = explain_join});

}  // namespace colonnade::planner
