#include "exec/sort/full_sort.h"
#include "planner/vector/node.h"
#include "planner/vector/sort_keys.h"
#include "planner/vector/substitution.h"

#include <algorithm>

extern "C" {
#include "utils/fmgroids.h"
}

namespace colonnade::planner {
namespace {

enum Detail : uint8_t { kKeys, kLeadingKeys, kWantedRows };

constexpr double kBytesPerValue = 8;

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
  exec::SortPlan sort{.keys = sort_keys_in(detail<List>(plan.custom_private, kKeys)),
                      .leading_keys = static_cast<size_t>(detail<Integer>(plan.custom_private, kLeadingKeys)->ival),
                      .wanted_rows = static_cast<size_t>(detail<Integer>(plan.custom_private, kWantedRows)->ival)};
  return std::make_unique<exec::FullSort>(driver, children[0], std::move(sort));
}

void explain_sort(exec::Driver& /*driver*/, const CustomScan& plan, Explainer& out) {
  explain_sort_keys(detail<List>(plan.custom_private, kKeys), out);
  out.disk_usage();
}

}  // namespace

const NodeKind kSortNode("ColonnadeSort", {nullptr, start_sort, explain_sort});

Plan* substitute_for_sort(Sort& sort, Plan* consumer) {
  const Plan& plan = sort.plan;
  const FirstRows first = first_rows_for(consumer, sort);
  const double row_bytes = plan.plan_width + kBytesPerValue * list_length(plan.targetlist) + kSortBytesPerRow;
  if (plan.plan_rows < kLeastSubstitutedRows ||
      (first.columns.empty() && plan.plan_rows * row_bytes > work_mem * 1024.0))
    return nullptr;

  List* keys = NIL;
  for (int i = 0; i < sort.numCols; ++i) {
    keys = lappend(
        keys, sort_key_detail({sort.sortColIdx[i] - 1, sort.sortOperators[i], sort.collations[i], sort.nullsFirst[i]}));
  }
  return make_substitute(
      kSortNode, plan,
      list_of({keys, makeInteger(static_cast<int>(first.columns.size())), makeInteger(static_cast<int>(first.count))}));
}

}  // namespace colonnade::planner
