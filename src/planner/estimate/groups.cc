#include "planner/estimate/groups.h"

#include <array>
#include <cmath>

#include "exec/expr/nodes.h"
#include "exec/kernels/calendar.h"
#include "planner/estimate/columns.h"

extern "C" {
#include "datatype/timestamp.h"
#include "optimizer/optimizer.h"
#include "utils/fmgroids.h"
#include "utils/selfuncs.h"
#include "varatt.h"
}

namespace colonnade::planner {
namespace {

using exec::items;

constexpr double kUnknown = HUGE_VAL;
constexpr double kDay = exec::kDay;

// By exec::Unit: the microseconds in one, and the values that a field of it has.
constexpr auto kLengths = std::to_array<double>(
    {1, 1e3, exec::kSecond, exec::kMinute, exec::kHour, kDay, 7 * kDay, 30 * kDay, 91 * kDay, 365 * kDay});
constexpr auto kFieldValues =
    std::to_array<double>({kUnknown, kUnknown, kUnknown, 60, 24, 31, 53, 12, 4, 30, 7, 7, 366, kUnknown});

const Const* constant_in(const Expr* node) {
  return IsA(node, Const) && !reinterpret_cast<const Const*>(node)->constisnull ? reinterpret_cast<const Const*>(node)
                                                                                : nullptr;
}

double by_unit(const Expr* name, std::span<const double> figures) {
  const Const* constant = constant_in(name);
  if (constant == nullptr) return kUnknown;
  const text* spelling = DatumGetTextPP(constant->constvalue);
  const auto unit = exec::parse_unit({VARDATA_ANY(spelling), VARSIZE_ANY_EXHDR(spelling)});
  return unit && static_cast<size_t>(*unit) < figures.size() ? figures[static_cast<size_t>(*unit)] : kUnknown;
}

// How many steps of this many microseconds the histogram of a column of times spans.
double steps_in(PlannerInfo* root, Expr* column, double step) {
  if (!(step > 0 && step < kUnknown)) return kUnknown;
  if (IsA(column, FuncExpr) && castNode(FuncExpr, column)->funcid == F_TIMESTAMPTZ_DATE) {
    column = items<Expr>(castNode(FuncExpr, column)->args)[0];
  }
  const auto range = range_of(root, column);
  return range ? (range->high - range->low) / step + 1 : kUnknown;
}

double most_values_of_call(PlannerInfo* root, const FuncExpr* call) {
  const std::span<Expr* const> args = items<Expr>(call->args);
  // clang-format off
  switch (call->funcid) {
    case F_EXTRACT_TEXT_DATE: case F_EXTRACT_TEXT_TIMESTAMP: case F_EXTRACT_TEXT_TIMESTAMPTZ:
    case F_DATE_PART_TEXT_TIMESTAMP: case F_DATE_PART_TEXT_TIMESTAMPTZ:
      return by_unit(args[0], kFieldValues);
    case F_DATE_TRUNC_TEXT_TIMESTAMP: case F_DATE_TRUNC_TEXT_TIMESTAMPTZ:
      return steps_in(root, args[1], by_unit(args[0], kLengths));
    case F_DATE_TIMESTAMP: case F_DATE_TIMESTAMPTZ:
      return steps_in(root, args[0], kDay);
    case F_DATE_BIN_INTERVAL_TIMESTAMP_TIMESTAMP: case F_DATE_BIN_INTERVAL_TIMESTAMPTZ_TIMESTAMPTZ: {
      const Const* stride = constant_in(args[0]);
      if (stride == nullptr) return kUnknown;
      const auto* interval = reinterpret_cast<const Interval*>(DatumGetPointer(stride->constvalue));
      return steps_in(root, args[1], interval->day * kDay + static_cast<double>(interval->time));
    }
    default:
      return kUnknown;
  }
  // clang-format on
}

double most_values(PlannerInfo* root, Expr* key) {
  if (IsA(key, Const)) return 1;
  if (IsA(key, FuncExpr)) {
    const FuncExpr* call = castNode(FuncExpr, key);
    const double own = most_values_of_call(root, call);
    return list_length(call->args) == 1 ? std::min(own, most_values(root, items<Expr>(call->args)[0])) : own;
  }
  if (!IsA(key, CaseExpr)) return kUnknown;
  double values = most_values(root, castNode(CaseExpr, key)->defresult);
  for (const CaseWhen* branch : items<CaseWhen>(castNode(CaseExpr, key)->args))
    values += most_values(root, branch->result);
  return values;
}

}  // namespace

double estimate_groups(PlannerInfo* root, List* keys, double rows) {
  if (keys == NIL) return 1;
  double bounded = 1;
  List* others = NIL;
  for (Expr* key : items<Expr>(keys)) {
    const double most = most_values(root, key);
    if (most == kUnknown) {
      others = lappend(others, key);
    } else {
      bounded *= most;
    }
  }
  const double usual = estimate_num_groups(root, keys, rows, nullptr, nullptr);
  if (list_length(others) == list_length(keys)) return usual;
  return clamp_row_est(std::min(usual, bounded * estimate_num_groups(root, others, rows, nullptr, nullptr)));
}

}  // namespace colonnade::planner
