#pragma once

#include <memory>
#include <unordered_map>
#include <utility>
#include <vector>

#include "exec/expr/expression.h"
#include "exec/expr/interpreted.h"
#include "exec/expr/memoized.h"

extern "C" {
#include "nodes/execnodes.h"
}

namespace colonnade::exec {

class FunctionCall;

// Each time that an expression is initialized, its subqueries are listed again, and walks of the plan would visit them
// as often. Server-style.
void forget_repeated_subqueries(PlanState& node);

// For compiling expressions over a table where there is no plan. Server-style.
ScanState* stand_in_for_scan(Relation table, EState& executor);

// Turns the expressions of a plan node into vector expressions, and owns them. Their Vars refer to the node's scan
// tuple, whose attribute n is a batch's column n - 1.
class Compiler {
 public:
  struct Fallback {
    Expr* node;
    const char* reason;
    bool depends_on_values = false;
  };

  explicit Compiler(ScanState* node);

  // `first_column` is the column of the scan tuple at which the batches begin.
  Expression* compile(Expr* node, int first_column = 0);
  // One that has no columns. It is evaluated once for each scan, even if it is volatile.
  Constant* compile_constant(Expr* node);
  // For PostgreSQL's interpreter, whatever vector form it has.
  RowExpression* compile_for_rows(Expr* node);
  // What a part of a compiled expression became, or null.
  Expression* compiled(const Expr* node) const;

  PlanState& node() const { return node_->ps; }
  Speculation& speculation() { return speculation_; }
  void rescan();
  void release_memory();
  // The parts that run, or have run, a row at a time.
  std::vector<Fallback> fallbacks() const;

 private:
  // All that an expression depends on: one column, or one path of it. The operand of a CASE has no `key`.
  struct SoleInput {
    int column;
    Expr* key;
  };

  Expression* translate(Expr* node);
  Expression* translate_paths(Expr* node);
  Expression* translate_generally(Expr* node);
  std::optional<SoleInput> sole_input_of(Expr* node, const Dependencies& dependencies) const;
  Expression* leave_to_interpreter(Expr* node, const ValueType& type, const Dependencies& dependencies);
  Expression* with_shortcuts(Expression* expression, Expr* node, SoleInput input, const Dependencies& dependencies);
  Expr* memo_key_of(Expr* node, Var& column) const;
  std::optional<int> sole_column_of(Dependencies dependencies) const;
  Expression* translate_by_kind(Expr* node, const ValueType& type);
  std::vector<Expression*> translate_all(List* nodes);
  FunctionCall* translate_call(Expr* node, const ValueType& type, Oid function, Oid collation, List* args);
  Expression* translate_operator(OpExpr* node, const ValueType& type);
  Expression* translate_array_operator(ScalarArrayOpExpr* node);
  Expression* translate_subscripts(SubscriptingRef* node);
  Expression* translate_subplan(SubPlan* node);
  Expression* with_cache(Expression* subquery, Expr* node);
  Expression* translate_boolean(BoolExpr* node);
  Expression* translate_boolean_test(BooleanTest* node);
  Expression* translate_case(CaseExpr* node, const ValueType& type);
  Expression* translate_min_max(MinMaxExpr* node, const ValueType& type);
  RowExpression* interpret(Expr* node, const ValueType& type);
  Interpreter interpreter();

  template <class T, class... Args>
  T* make(Args&&... args) {
    return static_cast<T*>(expressions_.emplace_back(std::make_unique<T>(std::forward<Args>(args)...)).get());
  }

  ScanState* node_;
  ExprContext* context_ = nullptr;
  Speculation speculation_;
  CacheBudget cache_budget_;
  Arena constants_;
  DependencyFinder dependencies_;
  int first_column_ = 0;
  std::optional<RowExpression::CaseOperand> case_operand_;
  int case_depth_ = 0;
  bool memoizing_ = false;
  bool is_within_path_ = false;
  std::vector<std::unique_ptr<Expression>> expressions_;
  std::unordered_map<const Expr*, Expression*> translations_;
  std::vector<std::pair<Expr*, const FunctionCall*>> calls_;
  std::vector<Expr*> interpreted_;
};

}  // namespace colonnade::exec
