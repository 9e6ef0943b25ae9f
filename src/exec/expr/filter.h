#pragma once

#include <vector>

#include "exec/expr/compiler.h"

namespace colonnade::exec {

// Conditions that a row must all meet, in the planner's order.
class Filter {
 public:
  struct Condition {
    Expr* node;
    Expression* expression;
    bool settled = false;  // All rows of the present batch are known to meet it.
  };

  Filter(List* quals, Compiler& compiler);

  std::vector<Condition>& conditions() { return conditions_; }
  size_t size() const { return conditions_.size(); }
  // The first that is not settled and can fail, or size().
  size_t first_risky() const;

  // The rows that meet the conditions from `first` up to `end`.
  Rows apply(Batch& batch, size_t first, size_t end) const;

 private:
  std::vector<Condition> conditions_;
};

}  // namespace colonnade::exec
