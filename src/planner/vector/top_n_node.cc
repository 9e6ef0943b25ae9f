#include <cmath>

#include "exec/sort/top_n.h"
#include "pg/boundary.h"
#include "pg/version/differences.h"
#include "planner/vector/cost.h"
#include "planner/vector/explainer.h"
#include "planner/vector/node.h"
#include "planner/vector/ordering.h"
#include "planner/vector/project_node.h"

extern "C" {
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
}

namespace colonnade::planner {

extern const NodeKind kTopNNode;

namespace {

// In nanoseconds.
constexpr double kRowTime = 0.5;
constexpr double kComparisonTime = 8;
constexpr double kBytesPerValue = 16;
constexpr double kLeastFractionRead = 0.05;

List* counts_of(const Query& query) {
  return query.limitOffset == nullptr ? list_of({query.limitCount}) : list_of({query.limitCount, query.limitOffset});
}

// How many rows LIMIT and OFFSET are expected to take together. 0 if they don't bound a sort.
double rows_wanted(PlannerInfo* root) {
  constexpr double kUsualCount = 100;
  const Query& query = *root->parse;
  if (query.limitCount == nullptr || query.limitOption == LIMIT_OPTION_WITH_TIES) return 0;
  if (has_effects(root, counts_of(query)) || contain_subplans(as_node(counts_of(query)))) return 0;
  double rows = 0;
  for (Node* count : items<Node>(counts_of(query))) {
    Node* estimate = estimate_expression_value(root, count);
    const Const* known = IsA(estimate, Const) ? castNode(Const, estimate) : nullptr;
    if (known != nullptr && known->constisnull && count == query.limitCount) return 0;
    rows += known == nullptr     ? kUsualCount
            : known->constisnull ? 0
                                 : static_cast<double>(DatumGetInt64(known->constvalue));
  }
  return rows;
}

CustomPath* make_top_n_path(PlannerInfo* root, RelOptInfo* ordered, Path* input, std::span<const exec::SortKey> keys) {
  const double limit = rows_wanted(root);
  if (input->parallel_workers > 0 && !is_parallel_safe(root, as_node(counts_of(*root->parse)))) return nullptr;
  PathTarget* target = input->pathtarget;
  // It holds up to twice the rows that it returns, and past work_mem it is no faster than a Sort.
  if (2 * limit * (target->width + kBytesPerValue * list_length(target->exprs)) > work_mem * 1024.0 || limit > 1e8)
    return nullptr;

  const auto correlation = stored_correlation(root, items<Expr>(target->exprs)[keys[0].column], input);
  const bool descending = pg::is_descending(*items<SortGroupClause>(root->parse->sortClause)[0]);
  const bool best_rows_come_last = first_rows_come_last(correlation, descending);
  CustomPath* path = make_path(kTopNNode, ordered, target, list_of({with_vector_projection(root, ordered, input)}),
                               pack(exec::TopNPlan{keys, best_rows_come_last}));
  const double rows = std::min(limit, input->rows);
  const double comparisons = rows * std::log2(input->rows + 1);
  const double fraction_read =
      std::clamp(1 - std::pow(correlation.value_or(0), 4) + rows / input->rows, kLeastFractionRead, 1.0);
  const Cost reading = cost_as_input(root, input) - input->startup_cost + nanoseconds(input->rows * kRowTime);
  set_costs(path, rows, input->startup_cost + fraction_read * reading + nanoseconds(comparisons * kComparisonTime), 0);
  return path;
}

void plan_top_n(PlannerInfo* root, const CustomPath& path, List* clauses, CustomScan& plan) {
  plan_sort(root, path, clauses, plan);
  plan.custom_exprs = copy_of_node(counts_of(*root->parse));
}

std::unique_ptr<exec::Operator> start_top_n(exec::Driver& driver, const CustomScan& plan,
                                            std::span<PlanState* const> children) {
  return std::make_unique<exec::TopN>(driver, children[0], plan_details<exec::TopNPlan>(plan));
}

void explain_top_n(exec::Driver& /*driver*/, const CustomScan& plan, Explainer& out) {
  explain_sort_keys(plan_details<exec::TopNPlan>(plan).keys, out);
}

void offer_top_n(PlannerInfo* root, UpperRelationKind stage, RelOptInfo* input, RelOptInfo* ordered, void* /*extra*/) {
  if (stage == UPPERREL_ORDERED && rows_wanted(root) > 0) offer_sorts(root, input, ordered, make_top_n_path);
}

}  // namespace

const NodeKind kTopNNode(
    "ColonnadeTopN", {.offer_upper = offer_top_n, .plan = plan_top_n, .start = start_top_n, .explain = explain_top_n});

}  // namespace colonnade::planner
