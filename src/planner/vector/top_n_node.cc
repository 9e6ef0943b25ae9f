#include <cmath>

#include "exec/sort/top_n.h"
#include "pg/boundary.h"
#include "pg/version/differences.h"
#include "planner/vector/cost.h"
#include "planner/vector/explainer.h"
#include "planner/vector/node.h"
#include "planner/vector/ordering.h"
#include "planner/vector/project_node.h"
#include "planner/vector/skipping.h"

extern "C" {
#include "optimizer/optimizer.h"
}

namespace colonnade::planner {

extern const NodeKind kTopNNode;

namespace {

// In nanoseconds.
constexpr double kRowTime = 0.5;
constexpr double kComparisonTime = 8;
constexpr double kBytesPerValue = 16;
constexpr double kClearCorrelation = 0.3;
constexpr double kLeastFractionRead = 0.05;

// How many rows LIMIT and OFFSET take together, if that is known now. Otherwise 0.
double rows_wanted(const Query& query) {
  const auto value_of = [](Node* node) -> double {
    if (!IsA(node, Const) || castNode(Const, node)->constisnull) return NAN;
    const int64 value = DatumGetInt64(castNode(Const, node)->constvalue);
    return value >= 0 ? static_cast<double>(value) : NAN;
  };
  if (query.limitCount == nullptr || query.limitOption == LIMIT_OPTION_WITH_TIES) return 0;
  const double rows = value_of(query.limitCount) + (query.limitOffset == nullptr ? 0 : value_of(query.limitOffset));
  return std::isnan(rows) ? 0 : rows;
}

CustomPath* make_top_n_path(PlannerInfo* root, RelOptInfo* ordered, Path* input, std::span<const exec::SortKey> keys) {
  const double limit = rows_wanted(*root->parse);
  PathTarget* target = input->pathtarget;
  // It holds up to twice the rows that it returns, and past work_mem it is no faster than a Sort.
  if (2 * limit * (target->width + kBytesPerValue * list_length(target->exprs)) > work_mem * 1024.0 || limit > 1e8)
    return nullptr;

  Expr* first_key = items<Expr>(target->exprs)[keys[0].column];
  // Without statistics, values are taken to grow with time.
  const bool is_stored = IsA(first_key, Var) && !IS_UPPER_REL(input->parent);
  const std::optional<double> correlation = is_stored ? correlation_of(root, first_key) : 0;
  const bool descending = pg::is_descending(*items<SortGroupClause>(root->parse->sortClause)[0]);
  const bool best_rows_come_last = correlation.value_or(1) * (descending ? 1 : -1) > kClearCorrelation;
  CustomPath* path = make_path(kTopNNode, ordered, target, list_of({with_vector_projection(root, ordered, input)}),
                               pack(exec::TopNPlan{keys, static_cast<uint32_t>(limit), best_rows_come_last}));
  const double rows = std::min(limit, input->rows);
  const double comparisons = rows * std::log2(input->rows + 1);
  const double fraction_read =
      std::clamp(1 - std::pow(correlation.value_or(0), 4) + rows / input->rows, kLeastFractionRead, 1.0);
  const Cost reading = cost_as_input(root, input) - input->startup_cost + nanoseconds(input->rows * kRowTime);
  set_costs(path, rows, input->startup_cost + fraction_read * reading + nanoseconds(comparisons * kComparisonTime), 0);
  return path;
}

std::unique_ptr<exec::Operator> start_top_n(exec::Driver& driver, const CustomScan& plan,
                                            std::span<PlanState* const> children) {
  return std::make_unique<exec::TopN>(driver, children[0], plan_details<exec::TopNPlan>(plan));
}

void explain_top_n(exec::Driver& /*driver*/, const CustomScan& plan, Explainer& out) {
  explain_sort_keys(plan_details<exec::TopNPlan>(plan).keys, out);
}

void offer_top_n(PlannerInfo* root, UpperRelationKind stage, RelOptInfo* input, RelOptInfo* ordered, void* /*extra*/) {
  if (stage == UPPERREL_ORDERED && rows_wanted(*root->parse) > 0) offer_sorts(root, input, ordered, make_top_n_path);
}

}  // namespace

const NodeKind kTopNNode(
    "ColonnadeTopN", {.offer_upper = offer_top_n, .plan = plan_sort, .start = start_top_n, .explain = explain_top_n});

}  // namespace colonnade::planner
