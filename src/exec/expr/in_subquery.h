#pragma once

#include "exec/expr/membership.h"

extern "C" {
#include "nodes/execnodes.h"
}

namespace colonnade::exec {

// `x IN (SELECT ...)` or `(x, y) IN (SELECT ...)` where the planner could not make a join of it, as under NOT or OR,
// and has chosen to hash it. The planner also turns a correlated EXISTS into this form.
class InSubquery final : public Membership {
 public:
  // The subplan's comparisons of values, on their left, with each of the subquery's columns. Empty if it has another
  // form.
  static std::vector<const OpExpr*> comparisons_of(const SubPlan& node, const EState& executor);

  InSubquery(std::vector<Expression*> operands, std::vector<Equality> equalities, const SubPlan& node,
             const EState& executor, Speculation& speculation, Expression* interpreted);

  Vector evaluate(Batch& batch) override;
  void rescan() override;

 private:
  void fill() override;
  bool fill_can_fail() override { return true; }

  PlanState* subquery_;
  // PostgreSQL's own table holds values toasted. It takes over where ours would be too large with them expanded.
  Expression* interpreted_;
  bool is_too_large_ = false;
};

}  // namespace colonnade::exec
