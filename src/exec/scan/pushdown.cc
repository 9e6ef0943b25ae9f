#include "exec/scan/pushdown.h"

#include "exec/expr/in_list.h"
#include "exec/kernels/calendar.h"
#include "exec/kernels/comparisons.h"
#include "exec/scan/path_test.h"

namespace colonnade::exec {
namespace {

std::optional<int> column_in(void* expression) {
  auto* node = static_cast<Expr*>(expression);
  Expr* inner = without_relabeling(node);
  if (!IsA(inner, Var) || ValueType::of(type_of(inner)) != ValueType::of(type_of(node))) return std::nullopt;
  return castNode(Var, inner)->varattno - 1;
}

// What a test is about: a column, or the values at a path of one.
struct Target {
  int column;
  const Expression* path = nullptr;

  static std::optional<Target> in(void* expression, const Compiler& compiler) {
    if (const auto column = column_in(expression)) return {{*column}};
    const Expression* path = compiler.compiled(without_relabeling(static_cast<Expr*>(expression)));
    const auto column = documents_behind(path);
    return column ? std::optional<Target>({*column, path}) : std::nullopt;
  }

  std::unique_ptr<ColumnTest> bind(std::unique_ptr<ColumnTest> test, bool is_of_nulls = false) const {
    return path != nullptr && test ? test_at_path(*path, std::move(test), is_of_nulls) : std::move(test);
  }
};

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
  const bool column_first = Target::in(linitial(node->args), compiler).has_value();
  const auto target = Target::in(list_nth(node->args, column_first ? 0 : 1), compiler);
  auto* constant = dynamic_cast<Constant*>(compiler.compiled(items<Expr>(node->args)[column_first ? 1 : 0]));
  if (!target || constant == nullptr) return nullptr;

  std::optional<Comparison> comparison = Comparison::of_function(node->opfuncid);
  UnitRatio ratio;
  if (const auto mixed = DateComparison::of_function(node->opfuncid)) {
    comparison = {Domain::kInteger, mixed->sign};
    (mixed->date_first == column_first ? ratio.operand_units : ratio.column_units) = kDay;
  }
  if (comparison) comparison = comparison->without_collation(node->inputcollid);
  if (!comparison) return nullptr;
  if (!column_first) comparison->sign = mirrored(comparison->sign);
  return target->bind(comparison_test(
      target->column, *comparison, [=] { return eager ? &constant->value() : constant->known_value(); }, ratio));
}

std::unique_ptr<ColumnTest> test_for_list(const ScalarArrayOpExpr* node, const Compiler& compiler, bool eager) {
  auto* list = dynamic_cast<InList*>(compiler.compiled(&node->xpr));
  const auto target = Target::in(linitial(node->args), compiler);
  std::optional<Comparison> comparison = Comparison::of_function(node->opfuncid);
  if (comparison) comparison = comparison->without_collation(node->inputcollid);
  if (list == nullptr || !target || !comparison || !node->useOr) return nullptr;
  return target->bind(list_test(target->column, comparison->domain,
                                [=] { return eager ? &list->elements() : list->known_elements(); }));
}

}  // namespace

std::unique_ptr<ColumnTest> test_for_condition(Expr* condition, const Compiler& compiler, bool eager) {
  if (auto test = test_of_documents(compiler.compiled(condition))) return test;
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
      const auto target = Target::in(node->arg, compiler);
      return target && !node->argisrow ? target->bind(null_test(target->column, node->nulltesttype == IS_NULL), true)
                                       : nullptr;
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
