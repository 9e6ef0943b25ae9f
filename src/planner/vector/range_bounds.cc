#include "planner/vector/range_bounds.h"

#include "exec/kernels/kernel.h"
#include "vector/sort/coarse_words.h"

extern "C" {
#include "access/transam.h"
#include "catalog/pg_type_d.h"
#include "nodes/makefuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "utils/date.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"
#include "utils/typcache.h"
}

namespace colonnade::planner {
namespace {

// less <= greater, or less < greater.
struct Inequality {
  Expr* less;
  Expr* greater;
  Domain domain;
  bool is_strict = false;
  bool null_is_open = false;
};

// The lowest and the highest value of a range, a period or a point.
struct Ends {
  Expr* low;
  Expr* high;
};

Oid base_type_of(Expr* node) { return getBaseType(exprType(as_node(node))); }

// Of a type's own order.
std::optional<Domain> domain_of(Oid type) {
  const Oid less = lookup_type_cache(type, TYPECACHE_LT_OPR)->lt_opr;
  const auto comparison = OidIsValid(less) ? Comparison::of_operator(less) : std::nullopt;
  return comparison ? std::optional(comparison->domain) : std::nullopt;
}

// Some dates are beyond every timestamp. One that is far off moves, so that more rows meet its inequality.
Expr* date_as(Oid type, Expr* date, bool is_lesser) {
  constexpr DateADT kFarOff = 2'400'000;
  const auto if_beyond = [&](Oid comparison, DateADT limit, Timestamp time, Expr* otherwise) {
    Const* day = makeConst(DATEOID, -1, InvalidOid, sizeof limit, DateADTGetDatum(limit), false, true);
    Const* moved = makeConst(type, -1, InvalidOid, sizeof time, TimestampGetDatum(time), false, true);
    return exec::choice_of(exec::call_of(comparison, BOOLOID, {date, &day->xpr}), &moved->xpr, otherwise);
  };
  Expr* cast = exec::call_of(type == TIMESTAMPOID ? F_TIMESTAMP_DATE : F_TIMESTAMPTZ_DATE, type, {date});
  return if_beyond(F_DATE_GT, kFarOff, is_lesser ? (kFarOff - 1) * USECS_PER_DAY : DT_NOEND,
                   if_beyond(F_DATE_LT, -kFarOff, is_lesser ? DT_NOBEGIN : (1 - kFarOff) * USECS_PER_DAY, cast));
}

// A date or a timestamp, as it is compared with another type of these.
Expr* as_compared_with(Expr* value, Oid other, bool is_lesser) {
  const Oid type = base_type_of(value);
  if (type == DATEOID && other != DATEOID) return date_as(other, value, is_lesser);
  return type == TIMESTAMPOID && other == TIMESTAMPTZOID ? exec::call_of(F_TIMESTAMPTZ_TIMESTAMP, other, {value})
                                                         : value;
}

// Their names are such as date_lt_timestamptz.
std::optional<Sign> sign_between_times(Oid function) {
  const std::string_view name = builtin_name(function);
  if (!name.starts_with("date_") && !name.starts_with("timestamp")) return std::nullopt;
  for (const auto& [part, sign] : {std::pair("_lt_", Sign::kLess),
                                   {"_le_", Sign::kLessOrEqual},
                                   {"_gt_", Sign::kGreater},
                                   {"_ge_", Sign::kGreaterOrEqual}}) {
    if (name.find(part) != std::string_view::npos) return sign;
  }
  return std::nullopt;
}

std::optional<Inequality> as_inequality(Oid function, Oid collation, Expr* left, Expr* right) {
  auto comparison = Comparison::of_function(function);
  if (comparison) comparison = comparison->without_collation(collation);
  if (const auto sign = sign_between_times(function)) {
    comparison = {Domain::kInteger, *sign};
    const bool left_is_lesser = *sign == Sign::kLess || *sign == Sign::kLessOrEqual;
    left = as_compared_with(left, base_type_of(right), left_is_lesser);
    right = as_compared_with(right, base_type_of(left), !left_is_lesser);
  }
  if (!comparison || is_equality(comparison->sign)) return std::nullopt;
  if (comparison->sign == Sign::kGreater || comparison->sign == Sign::kGreaterOrEqual) std::swap(left, right);
  return {{left, right, comparison->domain, comparison->sign == Sign::kLess || comparison->sign == Sign::kGreater}};
}

// A constructor's arguments will do, and spare making the range.
Ends ends_of_range(Expr* range, Oid element) {
  if (IsA(range, FuncExpr) && builtin_name(castNode(FuncExpr, range)->funcid).starts_with("range_constructor")) {
    const auto arguments = items<Expr>(castNode(FuncExpr, range)->args);
    return {arguments[0], arguments[1]};
  }
  return {exec::call_of(F_LOWER_ANYRANGE, element, {range}), exec::call_of(F_UPPER_ANYRANGE, element, {range})};
}

// OVERLAPS takes its ends in either order, and one alone as a point.
Ends ends_of_period(Expr* a, Expr* b) {
  const auto extreme = [=](MinMaxOp op) {
    MinMaxExpr* choice = makeNode(MinMaxExpr);
    choice->minmaxtype = base_type_of(a);
    choice->op = op;
    choice->args = list_of({a, b});
    return &choice->xpr;
  };
  return {extreme(IS_LEAST), extreme(IS_GREATEST)};
}

class Finder {
 public:
  void add_implied_by(Node* condition) {
    if (is_andclause(condition)) {
      for (Node* part : items<Node>(castNode(BoolExpr, condition)->args)) add_implied_by(part);
    } else if (IsA(condition, FuncExpr)) {
      add_for_periods(*castNode(FuncExpr, condition));
    } else if (IsA(condition, OpExpr) && list_length(castNode(OpExpr, condition)->args) == 2) {
      add_for_operator(*castNode(OpExpr, condition));
    }
  }

  std::span<const Inequality> found() const { return found_; }

 private:
  void add_overlap(Ends a, Ends b, Oid type, bool null_is_open) {
    const auto domain = domain_of(type);
    if (!domain) return;
    found_.push_back({a.low, b.high, *domain, false, null_is_open});
    found_.push_back({b.low, a.high, *domain, false, null_is_open});
  }

  void add_for_periods(const FuncExpr& call) {
    const std::string_view name = builtin_name(call.funcid);
    if (name != "overlaps_timestamp" && name != "overlaps_time") return;
    const auto ends = items<Expr>(call.args);
    add_overlap(ends_of_period(ends[0], ends[1]), ends_of_period(ends[2], ends[3]), base_type_of(ends[0]), false);
  }

  void add_for_operator(OpExpr& test) {
    set_opfuncid(&test);
    const Oid function = test.opfuncid;
    Expr* left = items<Expr>(test.args)[0];
    Expr* right = items<Expr>(test.args)[1];
    if (const auto inequality = as_inequality(function, test.inputcollid, left, right)) found_.push_back(*inequality);
    if (function == F_ELEM_CONTAINED_BY_RANGE) std::swap(left, right);
    if (function != F_RANGE_OVERLAPS && function != F_RANGE_CONTAINS_ELEM && function != F_ELEM_CONTAINED_BY_RANGE)
      return;
    // A range type of one's own may have another order.
    if (base_type_of(left) >= FirstGenbkiObjectId) return;
    const Oid element = get_range_subtype(base_type_of(left));
    add_overlap(ends_of_range(left, element),
                function == F_RANGE_OVERLAPS ? ends_of_range(right, element) : Ends{right, right}, element, true);
  }

  pg::Array<Inequality> found_;
};

bool lacks_kernel(Oid function, void* /*context*/) { return !exec::find_kernel(function); }

// One that can fail outside a kernel could be evaluated for no row ahead of the condition.
bool is_operand_of(PlannerInfo* root, Expr* operand, const RelOptInfo* side) {
  const auto is_risky = [](Node* node) {
    if (exec::own_hazard(node) < exec::Hazard::kErrors || IsA(node, Param) || IsA(node, MinMaxExpr)) return false;
    return (!IsA(node, OpExpr) && !IsA(node, FuncExpr)) || check_functions_in_node(node, lacks_kernel, nullptr);
  };
  Relids tables = pull_varnos(root, as_node(operand));
  return tables != nullptr && bms_is_subset(tables, side->relids) && !exec::any_node(operand, is_risky);
}

struct Bound {
  exec::RangeBound rule;
  Expr* probe;
  Expr* build;
};

// Two that limit one value from both sides leave the fewest rows.
int merit_of(const Bound& a, const Bound& b) {
  const bool are_opposed = a.rule.build_is_less != b.rule.build_is_less;
  return 1 + (are_opposed ? 1 : 0) + (are_opposed && (equal(a.probe, b.probe) || equal(a.build, b.build)) ? 1 : 0);
}

}  // namespace

RangeBounds find_range_bounds(PlannerInfo* root, List* conditions, const RelOptInfo* probe, const RelOptInfo* build) {
  Finder finder;
  for (Node* condition : items<Node>(conditions)) finder.add_implied_by(condition);
  pg::Array<Bound> usable;
  for (const auto& [less, greater, domain, is_strict, null_is_open] : finder.found()) {
    for (const bool build_is_less : {true, false}) {
      const Bound bound{{domain, build_is_less, is_strict, null_is_open},
                        build_is_less ? greater : less,
                        build_is_less ? less : greater};
      if (has_coarse_words(domain) && is_operand_of(root, bound.probe, probe) &&
          is_operand_of(root, bound.build, build))
        usable.push_back(bound);
    }
  }
  if (usable.empty()) return {};

  std::array<const Bound*, 2> best{&usable[0], nullptr};
  for (const Bound* a = usable.begin(); a != usable.end(); ++a) {
    for (const Bound* b = a + 1; b != usable.end(); ++b) {
      if (best[1] == nullptr || merit_of(*a, *b) > merit_of(*best[0], *best[1])) best = {a, b};
    }
  }
  pg::Array<exec::RangeBound> rules;
  List* operands = NIL;
  for (const Bound* bound : std::span(best).first(best[1] == nullptr ? 1 : 2)) {
    rules.push_back(bound->rule);
    operands = lappend(lappend(operands, bound->probe), bound->build);
  }
  return {rules, operands};
}

}  // namespace colonnade::planner
