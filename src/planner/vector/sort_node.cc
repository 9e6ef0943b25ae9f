#include "planner/vector/sort_node.h"

#include <algorithm>

#include "planner/estimate/groups.h"
#include "planner/vector/cost.h"
#include "planner/vector/ordering.h"
#include "planner/vector/project_node.h"
#include "planner/vector/substitution.h"

extern "C" {
#include "optimizer/cost.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
}

namespace colonnade::planner {

extern const NodeKind kSortNode;

namespace {

// Under a LIMIT, only the rows that it returns are put in order.
CustomPath* make_sort_path(PlannerInfo* root, RelOptInfo* ordered, Path* input, std::span<const exec::SortKey> keys) {
  if (input->rows < kLeastSubstitutedRows) return nullptr;
  CustomPath* path = make_path(kSortNode, ordered, input->pathtarget,
                               list_of({with_vector_projection(root, ordered, input)}), pack(exec::SortPlan{keys}));
  const bool selects = root->parse->limitCount != nullptr && input->parallel_workers == 0;
  set_costs(path, input->rows, cost_as_input(root, input) + sorting_cost(*input, keys.size()) / (selects ? 4 : 1), 0);
  if (selects) path->path.total_cost = path->path.startup_cost;
  return path;
}

bool can_drop_rows(const exec::SortPlan& wanted, const PathTarget* target) {
  pg::Array<Oid> types;
  for (const exec::SortKey& key : wanted.keys.first(wanted.leading_keys))
    types.push_back(exprType(items<Node>(target->exprs)[key.column]));
  return wanted.wanted_rows <= exec::FirstRows::kMaxWanted && exec::FirstRows::helps(wanted.keys, types);
}

double groups_in(PlannerInfo* root, const Path& input, const exec::SortPlan& wanted) {
  List* leading = NIL;
  for (const exec::SortKey& key : wanted.keys.first(wanted.leading_keys))
    leading = lappend(leading, list_nth(input.pathtarget->exprs, key.column));
  return estimate_groups(root, leading, input.rows);
}

Path* make_first_rows_path(PlannerInfo* root, RelOptInfo* consumer, Path* input, const exec::SortPlan& wanted) {
  const auto dropping = estimate_first_rows(root, *input, wanted);
  const auto [rows, cost] = dropping.value_or(Dropping{input->rows, 0});
  CustomPath* path =
      make_path(kSortNode, consumer, input->pathtarget, list_of({with_vector_projection(root, consumer, input)}),
                pack(dropping ? wanted : exec::SortPlan{wanted.keys}));
  path->path.parallel_safe = input->parallel_safe;
  set_costs(path, rows,
            cost_as_input(root, input) + cost + sorting_cost(*input, wanted.keys.size()) * rows / input->rows, 0);
  return &path->path;
}

// PostgreSQL's Unique takes the first row with each key from a sort that has dropped most of the others.
void offer_distinct_on(PlannerInfo* root, RelOptInfo* input, RelOptInfo* distinct) {
  const Query& query = *root->parse;
  const int leading = list_length(query.distinctClause);
  List* clauses = list_length(query.sortClause) > leading ? query.sortClause : query.distinctClause;
  if (!enable_sort || root->distinct_pathkeys == NIL || !equal(list_copy_head(clauses, leading), query.distinctClause))
    return;
  for (Path* rows : {cheapest_input(root, input->pathlist),
                     distinct->consider_parallel ? cheapest_input(root, input->partial_pathlist) : nullptr}) {
    if (rows == nullptr || !yields_batches(rows) || !can_be_scanned(rows->pathtarget->exprs) ||
        has_effects(root, rows->pathtarget->exprs))
      continue;
    const auto keys = sort_keys_of(clauses, rows->pathtarget);
    if (!keys || input->cheapest_total_path->rows < kLeastSubstitutedRows) return;
    const exec::SortPlan wanted{*keys, static_cast<uint32_t>(leading), 1};
    Path* path = make_first_rows_path(root, distinct, rows, wanted);
    path->pathkeys = make_pathkeys_for_sortclauses(root, clauses, root->processed_tlist);
    double gathered = path->rows * parallel_divisor(path->parallel_workers);
    if (path->parallel_workers > 0)
      path =
          &create_gather_merge_path(root, distinct, path, path->pathtarget, path->pathkeys, nullptr, &gathered)->path;
    add_path(distinct, &create_upper_unique_path(root, distinct, path, list_length(root->distinct_pathkeys),
                                                 groups_in(root, *input->cheapest_total_path, wanted))
                            ->path);
  }
}

void offer_sort(PlannerInfo* root, UpperRelationKind stage, RelOptInfo* input, RelOptInfo* output, void* /*extra*/) {
  if (stage == UPPERREL_ORDERED) offer_sorts(root, input, output, make_sort_path);
  if (stage == UPPERREL_DISTINCT && root->parse->hasDistinctOn) offer_distinct_on(root, input, output);
}

std::unique_ptr<exec::Operator> start_sort(exec::Driver& driver, const CustomScan& plan,
                                           std::span<PlanState* const> children) {
  return std::make_unique<exec::FullSort>(driver, children[0], plan_details<exec::SortPlan>(plan));
}

void explain_sort(exec::Driver& /*driver*/, const CustomScan& plan, Explainer& out) {
  const auto sort = plan_details<exec::SortPlan>(plan);
  explain_sort_keys(sort.keys, out);
  if (sort.leading_keys > 0) out.text("First Rows", std::to_string(sort.wanted_rows));
}

Substitution substitute_for_sort(Plan& plan, const Uses& uses, const List* /*subplans*/) {
  if (!IsA(&plan, Sort)) return {};
  if (uses.marks_sort) return {.reason_against = "the merge join above goes back to earlier rows"};
  if (uses.bounds_sort)
    return {.reason_against = "it keeps only the rows for a LIMIT, and top-N was not expected to gain"};
  if (plan.plan_rows < kLeastSubstitutedRows) return {.reason_against = "few rows are expected"};
  if (!can_substitute(plan, plan.lefttree)) return {.reason_against = "a column is an anonymous record"};
  const Sort& sort = *castNode(Sort, &plan);
  pg::Array<exec::SortKey> keys;
  for (int i = 0; i < sort.numCols; ++i)
    keys.push_back({sort.sortColIdx[i] - 1, sort.sortOperators[i], sort.collations[i], sort.nullsFirst[i]});
  return {&make_substitute(kSortNode, plan, plan.lefttree, pack(exec::SortPlan{keys}))->scan.plan};
}

}  // namespace

std::optional<Dropping> estimate_first_rows(PlannerInfo* root, const Path& input, const exec::SortPlan& wanted) {
  constexpr double kRowTime = 5;
  if (!can_drop_rows(wanted, input.pathtarget)) return std::nullopt;
  return {
      {std::min(groups_in(root, input, wanted) * wanted.wanted_rows, input.rows), nanoseconds(input.rows * kRowTime)}};
}

const NodeKind kSortNode("ColonnadeSort", {.offer_upper = offer_sort,
                                           .plan = plan_sort,
                                           .substitute = substitute_for_sort,
                                           .start = start_sort,
                                           .explain = explain_sort});

}  // namespace colonnade::planner
