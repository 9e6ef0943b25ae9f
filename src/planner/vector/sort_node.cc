#include "exec/sort/full_sort.h"
#include "planner/vector/cost.h"
#include "planner/vector/ordering.h"
#include "planner/vector/project_node.h"
#include "planner/vector/substitution.h"

#include <algorithm>

extern "C" {
#include "utils/fmgroids.h"
}

namespace colonnade::planner {

extern const NodeKind kSortNode;

namespace {

constexpr double kBytesPerValue = 8;
// In nanoseconds for each row.
constexpr double kKeyTime = 15;
constexpr double kColumnTime = 4;

bool fits_in_memory(double rows, int width, int columns) {
  return rows * (width + kBytesPerValue * columns + kSortBytesPerRow) <= work_mem * 1024.0;
}

CustomPath* make_sort_path(PlannerInfo* root, RelOptInfo* ordered, Path* input, std::span<const exec::SortKey> keys) {
  const int columns = list_length(input->pathtarget->exprs);
  if (input->rows < kLeastSubstitutedRows || !fits_in_memory(input->rows, input->pathtarget->width, columns))
    return nullptr;
  CustomPath* path = make_path(kSortNode, ordered, input->pathtarget,
                               list_of({with_vector_projection(root, ordered, input)}), pack(exec::SortPlan{keys}));
  const double row_time = kKeyTime * static_cast<double>(keys.size()) + kColumnTime * columns;
  set_costs(path, input->rows, cost_as_input(root, input) + nanoseconds(input->rows * row_time), 0);
  return path;
}

// Under a LIMIT, PostgreSQL's sort keeps only the rows that it needs.
void offer_sort(PlannerInfo* root, UpperRelationKind stage, RelOptInfo* input, RelOptInfo* ordered, void* /*extra*/) {
  if (stage == UPPERREL_ORDERED && root->parse->limitCount == nullptr)
    offer_sorts(root, input, ordered, make_sort_path);
}

// Of the rows that tie in some columns, a consumer wants only so many.
struct FirstRows {
  std::span<const AttrNumber> columns;
  int64_t count = 0;
};

// The constant in `row_number() <= n` or `row_number() < n`, as the number of rows that pass. Otherwise 0.
int64_t row_limit_in(const OpExpr* condition) {
  const auto comparison = Comparison::of_function(condition->opfuncid);
  Node* function = items<Node>(condition->args)[0];
  Node* limit = items<Node>(condition->args)[1];
  if (!comparison || comparison->domain != Domain::kInteger || !IsA(function, WindowFunc) ||
      castNode(WindowFunc, function)->winfnoid != F_ROW_NUMBER || !IsA(limit, Const)) {
    return 0;
  }
  const Const* constant = castNode(Const, limit);
  if (constant->constisnull || constant->constlen != sizeof(int32)) return 0;
  const int64_t value = DatumGetInt32(constant->constvalue);
  return comparison->sign == Sign::kLessOrEqual ? value : comparison->sign == Sign::kLess ? value - 1 : 0;
}

// The top window drops the rest of a partition once its condition fails. No function may look at that rest.
FirstRows first_rows_for(const WindowAgg& window) {
  const auto looks_ahead = [](Node* node) {
    const Oid function = IsA(node, WindowFunc) ? castNode(WindowFunc, node)->winfnoid : F_ROW_NUMBER;
    return function != F_ROW_NUMBER && function != F_RANK_ && function != F_DENSE_RANK_;
  };
  if (!window.topWindow || window.runConditionOrig == NIL || exec::any_node(window.plan.targetlist, looks_ahead))
    return {};
  return {std::span(window.partColIdx, window.partNumCols), row_limit_in(items<OpExpr>(window.runConditionOrig)[0])};
}

// Empty unless the columns are the sort's first keys.
FirstRows first_rows_for(Plan* consumer, const Sort& sort) {
  if (consumer == nullptr) return {};
  const FirstRows first =
      IsA(consumer, Unique)
          ? FirstRows{std::span(castNode(Unique, consumer)->uniqColIdx, castNode(Unique, consumer)->numCols), 1}
          : first_rows_for(*castNode(WindowAgg, consumer));
  const std::span keys(sort.sortColIdx, std::min<size_t>(sort.numCols, first.columns.size()));
  return first.count > 0 && std::ranges::is_permutation(first.columns, keys) ? first : FirstRows{};
}

std::unique_ptr<exec::Operator> start_sort(exec::Driver& driver, const CustomScan& plan,
                                           std::span<PlanState* const> children) {
  return std::make_unique<exec::FullSort>(driver, children[0], plan_details<exec::SortPlan>(plan));
}

void explain_sort(exec::Driver& /*driver*/, const CustomScan& plan, Explainer& out) {
  explain_sort_keys(plan_details<exec::SortPlan>(plan).keys, out);
}

Substitution substitute_for_sort(Plan& plan, const Uses& uses, const List* subplans) {
  if (!IsA(&plan, Sort)) return {};
  if (uses.marks_sort) return {.reason_against = "the merge join above goes back to earlier rows"};
  if (uses.bounds_sort)
    return {.reason_against = "its LIMIT is not a constant, or has ties, or top-N was not expected to gain"};
  if (plan.plan_rows < kLeastSubstitutedRows) return {.reason_against = "few rows are expected"};
  const Sort& sort = *castNode(Sort, &plan);
  // A window evaluates its outputs for the first row that it drops, too.
  const bool has_effects =
      uses.consumer != nullptr && exec::own_hazard(*uses.consumer, subplans) == exec::Hazard::kEffects;
  const FirstRows first = has_effects ? FirstRows{} : first_rows_for(uses.consumer, sort);
  if (first.columns.empty() && !fits_in_memory(plan.plan_rows, plan.plan_width, list_length(plan.targetlist)))
    return {.reason_against = "its rows are not expected to fit in work_mem"};

  pg::Array<exec::SortKey> keys;
  for (int i = 0; i < sort.numCols; ++i)
    keys.push_back({sort.sortColIdx[i] - 1, sort.sortOperators[i], sort.collations[i], sort.nullsFirst[i]});
  const exec::SortPlan details{keys, static_cast<uint32_t>(first.columns.size()), static_cast<uint32_t>(first.count)};
  return make_substitute(kSortNode, plan, pack(details));
}

}  // namespace

const NodeKind kSortNode("ColonnadeSort", {.offer_upper = offer_sort,
                                           .plan = plan_sort,
                                           .substitute = substitute_for_sort,
                                           .start = start_sort,
                                           .explain = explain_sort});

}  // namespace colonnade::planner
