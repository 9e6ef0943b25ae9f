#include "planner/vector/sort_node.h"

#include <algorithm>

#include "planner/vector/cost.h"
#include "planner/vector/group_estimate.h"
#include "planner/vector/ordering.h"
#include "planner/vector/project_node.h"
#include "planner/vector/substitution.h"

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

void offer_sort(PlannerInfo* root, UpperRelationKind stage, RelOptInfo* input, RelOptInfo* ordered, void* /*extra*/) {
  if (stage == UPPERREL_ORDERED) offer_sorts(root, input, ordered, make_sort_path);
}

// `columns` are expressions or target entries.
bool can_drop_rows(const exec::SortPlan& wanted, const List* columns) {
  pg::Array<Oid> types;
  for (const exec::SortKey& key : wanted.keys.first(wanted.leading_keys)) {
    Node* column = items<Node>(columns)[key.column];
    types.push_back(exprType(IsA(column, TargetEntry) ? as_node(castNode(TargetEntry, column)->expr) : column));
  }
  return wanted.wanted_rows <= exec::FirstRows::kMaxWanted && exec::FirstRows::helps(wanted.keys, types);
}

// 0 unless the consumer tells rows apart by the sort's first keys.
uint32_t unique_keys_of(const Unique* consumer, const Sort& sort) {
  if (consumer == nullptr || consumer->numCols > sort.numCols) return 0;
  const bool are_first = std::ranges::is_permutation(std::span(consumer->uniqColIdx, consumer->numCols),
                                                     std::span(sort.sortColIdx, consumer->numCols));
  return are_first ? consumer->numCols : 0;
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
  exec::SortPlan details{keys, unique_keys_of(uses.unique, sort), 1};
  if (!can_drop_rows(details, plan.lefttree->targetlist)) details = {keys};
  return {&make_substitute(kSortNode, plan, plan.lefttree, pack(details))->scan.plan};
}

}  // namespace

Path* with_first_rows(PlannerInfo* root, RelOptInfo* consumer, Path* input, const exec::SortPlan& wanted) {
  constexpr double kRowTime = 5;
  constexpr double kLeastGain = 4;
  if (!can_drop_rows(wanted, input->pathtarget->exprs)) return nullptr;
  List* leading = NIL;
  for (const exec::SortKey& key : wanted.keys.first(wanted.leading_keys))
    leading = lappend(leading, list_nth(input->pathtarget->exprs, key.column));
  const double rows = estimate_groups(root, leading, input->rows) * wanted.wanted_rows;
  if (rows * kLeastGain > input->rows) return nullptr;
  CustomPath* path = make_path(kSortNode, consumer, input->pathtarget, list_of({input}), pack(wanted));
  path->path.parallel_safe = input->parallel_safe;
  set_costs(path, rows,
            cost_as_input(root, input) + nanoseconds(input->rows * kRowTime) +
                sorting_cost(*input, wanted.keys.size()) * rows / input->rows,
            0);
  return &path->path;
}

const NodeKind kSortNode("ColonnadeSort", {.offer_upper = offer_sort,
                                           .plan = plan_sort,
                                           .substitute = substitute_for_sort,
                                           .start = start_sort,
                                           .explain = explain_sort});

}  // namespace colonnade::planner
