#include "rollup/steps.h"

#include <string_view>

#include <cmath>

extern "C" {
#include "access/transam.h"
#include "catalog/pg_type_d.h"
#include "nodes/makefuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "parser/scansup.h"
#include "utils/builtins.h"
#include "utils/datetime.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"
}

namespace colonnade::rollup {
namespace {

using exec::as_node;
using exec::items;

constexpr double kDay = USECS_PER_DAY;

// An expression that never falls as the column rises.
struct Rising {
  Var* column;
  double unit;  // Of the column, for one of the expression's.
  Zones zones;
};

struct Call {
  Oid function = InvalidOid;
  std::span<Node* const> arguments;

  explicit Call(Node* node) {
    if (IsA(node, FuncExpr)) *this = Call(castNode(FuncExpr, node)->funcid, castNode(FuncExpr, node)->args);
    if (IsA(node, OpExpr)) *this = Call(get_opcode(castNode(OpExpr, node)->opno), castNode(OpExpr, node)->args);
  }
  Call(Oid id, const List* list) : function(id), arguments(items<Node>(list)) {}

  std::optional<Datum> literal(int place) const {
    const Const* value = IsA(arguments[place], Const) ? castNode(Const, arguments[place]) : nullptr;
    return value == nullptr || value->constisnull ? std::nullopt : std::optional(value->constvalue);
  }
  const char* string_at(int place) const {
    return literal(place) ? TextDatumGetCString(literal(place).value_or(0)) : nullptr;
  }
};

bool is_fixed(Node* node) {
  return !contain_var_clause(node) && !contain_subplans(node) && !contain_agg_clause(node) &&
         !contain_window_function(node) && !contain_volatile_functions(node) && !expression_returns_set(node) &&
         !exec::any_node(node, [](Node* part) { return IsA(part, CaseTestExpr); });
}

// One of DTK_HOUR and its like, or -1.
int field_named(const char* name) {
  if (name == nullptr) return -1;
  char* lower = downcase_truncate_identifier(name, int(strlen(name)), false);
  int field = -1;
  return DecodeUnits(0, lower, &field) == UNITS || DecodeSpecial(0, lower, &field) == RESERV ||
                 DecodeSpecial(0, lower, &field) == UNITS
             ? field
             : -1;
}

struct Bucket {
  const char* name;
  double width;
};

// The bucket within which a field is the same.
std::optional<Bucket> bucket_of(int field) {
  // clang-format off
  switch (field) {
    case DTK_MINUTE: return {{"minute", USECS_PER_MINUTE}};
    case DTK_HOUR: return {{"hour", USECS_PER_HOUR}};
    case DTK_DAY: case DTK_DOW: case DTK_ISODOW: case DTK_DOY: return {{"day", kDay}};
    case DTK_WEEK: case DTK_ISOYEAR: return {{"week", 7 * kDay}};
    case DTK_MONTH: return {{"month", 30 * kDay}};
    case DTK_QUARTER: return {{"quarter", 90 * kDay}};
    case DTK_YEAR: case DTK_DECADE: case DTK_CENTURY: case DTK_MILLENNIUM: return {{"year", 365 * kDay}};
    default: return std::nullopt;
  }
  // clang-format on
}

double positive_divisor(const Call& call) {
  const Datum divisor = call.literal(1).value_or(0);
  const Oid type = exprType(call.arguments[1]);
  const double value = divisor == 0         ? 0
                       : type == FLOAT8OID  ? DatumGetFloat8(divisor)
                       : type == NUMERICOID ? DatumGetFloat8(DirectFunctionCall1(numeric_float8_no_overflow, divisor))
                                            : double(DatumGetInt64(divisor));
  return value >= 1 && std::isfinite(value) ? value : 0;
}

std::optional<Rising> in_zone(std::optional<Rising> time, const char* zone, bool takes_local_time = false) {
  if (!time || zone == nullptr) return std::nullopt;
  time->zones.names = lappend(time->zones.names, makeString(pstrdup(zone)));
  time->zones.takes_local_time = time->zones.takes_local_time || takes_local_time;
  return time;
}

std::optional<Rising> scaled(std::optional<Rising> value, double factor) {
  return value && factor > 0 ? std::optional(Rising{value->column, value->unit * factor, value->zones}) : std::nullopt;
}

bool is_extraction(Oid function) {
  return function == F_EXTRACT_TEXT_TIMESTAMP || function == F_EXTRACT_TEXT_TIMESTAMPTZ ||
         function == F_DATE_PART_TEXT_TIMESTAMP || function == F_DATE_PART_TEXT_TIMESTAMPTZ;
}

std::optional<Rising> rising(Node* node) {
  check_stack_depth();
  Node* inner = as_node(exec::without_relabeling(reinterpret_cast<Expr*>(node)));
  if (getBaseType(exprType(inner)) != getBaseType(exprType(node))) return std::nullopt;
  node = inner;
  if (IsA(node, Var)) return {{castNode(Var, node), 1, {}}};
  const Call call(node);
  if (is_extraction(call.function) && field_named(call.string_at(0)) == DTK_EPOCH)
    return scaled(rising(call.arguments[1]), USECS_PER_SEC);
  switch (call.function) {
    case F_TIMESTAMP_DATE: return rising(call.arguments[0]);
    case F_TIMESTAMP_TIMESTAMPTZ: return in_zone(rising(call.arguments[0]), "");
    case F_TIMESTAMPTZ_DATE:
    case F_TIMESTAMPTZ_TIMESTAMP: return in_zone(rising(call.arguments[0]), "", true);
    case F_TIMEZONE_TEXT_TIMESTAMPTZ: return in_zone(rising(call.arguments[1]), call.string_at(0));
    case F_TIMEZONE_TEXT_TIMESTAMP: return in_zone(rising(call.arguments[1]), call.string_at(0), true);
    case F_FLOAT8DIV:
    case F_NUMERIC_DIV: return scaled(rising(call.arguments[0]), positive_divisor(call));
    default: return std::nullopt;
  }
}

std::optional<Step> step_over(std::optional<Rising> value, Node* witness, double width) {
  if (!value || width <= 0) return std::nullopt;
  return {{value->column, reinterpret_cast<Expr*>(witness), width * value->unit, value->zones}};
}

std::optional<Step> step_of_comparison(Node* node) {
  const OpExpr& test = *castNode(OpExpr, node);
  const std::string_view name = test.opno < FirstGenbkiObjectId ? get_opname(test.opno) : "";
  if (name != "<" && name != "<=" && name != ">" && name != ">=") return std::nullopt;
  const auto sides = items<Node>(test.args);
  const int place = is_fixed(sides[0]) ? 1 : 0;
  if (!is_fixed(sides[1 - place])) return std::nullopt;
  const bool is_converted = exprType(sides[place]) != TIMESTAMPTZOID && exprType(sides[1 - place]) == TIMESTAMPTZOID;
  return step_over(is_converted ? in_zone(rising(sides[place]), "", true) : rising(sides[place]), node, INFINITY);
}

std::optional<Step> step_of_extraction(const Call& call) {
  const std::optional<Bucket> bucket = bucket_of(field_named(call.string_at(0)));
  if (!bucket) return std::nullopt;
  const Oid type = exprType(call.arguments[1]);
  Const* unit = makeConst(TEXTOID, -1, InvalidOid, -1, CStringGetTextDatum(bucket->name), false, false);
  return step_of(
      as_node(exec::call_of(type == TIMESTAMPOID ? F_DATE_TRUNC_TEXT_TIMESTAMP : F_DATE_TRUNC_TEXT_TIMESTAMPTZ, type,
                            {&unit->xpr, reinterpret_cast<Expr*>(call.arguments[1])})));
}

double width_of_unit(const char* name) {
  const int field = field_named(name);
  if (field == DTK_DOW || field == DTK_ISODOW || field == DTK_DOY || field == DTK_ISOYEAR) return 0;
  return field == DTK_SECOND ? USECS_PER_SEC : bucket_of(field).value_or(Bucket{}).width;
}

double width_of_stride(std::optional<Datum> stride) {
  const Interval* length = stride ? DatumGetIntervalP(*stride) : nullptr;
  return length == nullptr || length->month != 0 ? 0 : length->day * kDay + double(length->time);
}

}  // namespace

std::optional<Step> step_of(Node* expression) {
  const Call call(expression);
  const auto argument = [&](int place) { return rising(call.arguments[place]); };
  if (is_extraction(call.function)) return step_of_extraction(call);
  // clang-format off
  switch (call.function) {
    case F_DATE_TRUNC_TEXT_TIMESTAMP: return step_over(argument(1), expression, width_of_unit(call.string_at(0)));
    case F_DATE_TRUNC_TEXT_TIMESTAMPTZ: return step_over(in_zone(argument(1), ""), expression, width_of_unit(call.string_at(0)));
    case F_DATE_TRUNC_TEXT_TIMESTAMPTZ_TEXT:
      return step_over(in_zone(argument(1), call.string_at(2)), expression, width_of_unit(call.string_at(0)));
    case F_DATE_BIN_INTERVAL_TIMESTAMP_TIMESTAMP: case F_DATE_BIN_INTERVAL_TIMESTAMPTZ_TIMESTAMPTZ:
      return step_over(argument(1), expression, is_fixed(call.arguments[2]) ? width_of_stride(call.literal(0)) : 0);
    case F_DATE_TIMESTAMP: return step_over(argument(0), expression, kDay);
    case F_DATE_TIMESTAMPTZ: return step_over(in_zone(argument(0), ""), expression, kDay);
    case F_FLOOR_FLOAT8: case F_FLOOR_NUMERIC: return step_over(argument(0), expression, 1);
    case F_INT4DIV: case F_INT8DIV: case F_INT84DIV: return step_over(argument(0), expression, positive_divisor(call));
    default: return IsA(expression, OpExpr) ? step_of_comparison(expression) : std::nullopt;
  }
  // clang-format on
}

}  // namespace colonnade::rollup
