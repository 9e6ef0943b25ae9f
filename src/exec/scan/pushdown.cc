#include "exec/scan/pushdown.h"

#include "exec/expr/in_list.h"
#include "exec/kernels/calendar.h"
#include "exec/kernels/comparisons.h"

namespace colonnade::exec {
namespace {

std::optional<int> column_in(void* expression) {
  auto* node = static_cast<Expr*>(expression);
  Expr* inner = without_relabeling(node);
  if (!IsA(inner, Var) || ValueType::of(type_of(inner)) != ValueType::of(type_of(node))) return std::nullopt;
  return castNode(Var, inner)->varattno - 1;
}

std::unique_ptr<ColumnTest> test_for_boolean(void* operand, bool wanted) {
  static constexpr int64_t kZero = 0;
  static const Vector kFalse = Vector::of_words(&kZero, 1);
  const auto column = column_in(operand);
  if (!column) return nullptr;
  return comparison_test(*column, {Domain::kInteger, wanted ? Sign::kGreater : Sign::kLessOrEqual},
                         [] { return &kFalse; });
}

std::unique_ptr<ColumnTest> test_for_operator(const OpExpr* node, const Compiler& compiler, bool eager) {
  if (list_length(node->args) != 2) return nullptr;
  const bool column_first = column_in(linitial(node->args)).has_value();
  const auto column = column_in(list_nth(node->args, column_first ? 0 : 1));
  auto* constant = dynamic_cast<Constant*>(compiler.compiled(items<Expr>(node->args)[column_first ? 1 : 0]));
  if (!column || constant == nullptr) return nullptr;

  std::optional<Comparison> comparison = Comparison::of_function(node->opfuncid);
  UnitRatio ratio;
  if (const auto mixed = DateComparison::of_function(node->opfuncid)) {
    comparison = {Domain::kInteger, mixed->sign};
    (mixed->date_first == column_first ? ratio.operand_units : ratio.column_units) = kDay;
  }
  if (comparison) comparison = comparison->without_collation(node->inputcollid);
  if (!comparison) return nullptr;
  if (!column_first) comparison->sign = mirrored(comparison->sign);
  return comparison_test(
      *column, *comparison, [=] { return eager ? &constant->value() : constant->known_value(); }, ratio);
}

std::unique_ptr<ColumnTest> test_for_list(const ScalarArrayOpExpr* node, const Compiler& compiler, bool eager) {
  auto* list = dynamic_cast<InList*>(compiler.compiled(&node->xpr));
  const auto column = column_in(linitial(node->args));
  std::optional<Comparison> comparison = Comparison::of_function(node->opfuncid);
  if (comparison) comparison = comparison->without_collation(node->inputcollid);
  if (list == nullptr || !column || !comparison || !node->useOr) return nullptr;
  return list_test(*column, comparison->domain, [=] { return eager ? &list->elements() : list->known_elements(); });
}

}  // namespace

std::unique_ptr<ColumnTest> test_for_condition(Expr* condition, const Compiler& compiler, bool eager) {
  switch (nodeTag(condition)) {
    case T_Var: return test_for_boolean(condition, true);
    case T_BoolExpr: {
      const BoolExpr* node = castNode(BoolExpr, condition);
      return node->boolop == NOT_EXPR ? test_for_boolean(linitial(node->args), false) : nullptr;
    }
    case T_OpExpr: return test_for_operator(castNode(OpExpr, condition), compiler, eager);
    case T_ScalarArrayOpExpr: return test_for_list(castNode(ScalarArrayOpExpr, condition), compiler, eager);
    case T_NullTest: {
      const NullTest* node = castNode(NullTest, condition);
      const auto column = column_in(node->arg);
      return column && !node->argisrow ? null_test(*column, node->nulltesttype == IS_NULL) : nullptr;
    }
    default: return nullptr;
  }
}

std::unique_ptr<ColumnTest> test_for_runtime_filter(int column, const RuntimeFilter& filter) {
  auto test = filter.sign ? comparison_test(column, {filter.domain, *filter.sign}, filter.operand)
                          : list_test(column, filter.domain, filter.operand);
  return test && filter.keeps_nulls ? or_null(column, std::move(test)) : std::move(test);
}

}  // namespace colonnade::exec
