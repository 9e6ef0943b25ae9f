#pragma once

#include <vector>

#include "exec/expr/expression.h"

namespace colonnade::exec {

// The values of a target list for a batch.
class Projection final : public Batch {
 public:
  void add(Expression* expression) {
    if (expression->can_fail()) fallible_.push_back(static_cast<int>(expressions_.size()));
    expressions_.push_back(expression);
  }
  // Set if this output is nothing but a column of the input.
  std::optional<int> source_of(int index) const { return expressions_[index]->column(); }
  bool can_fail() const { return !fallible_.empty(); }

  Batch& of(Batch& input) {
    start(input.size(), input.arena(), input.is_heavy());
    input_ = &input;
    return *this;
  }

  // Afterwards, reading the batch raises no error.
  void evaluate_fallible() {
    for (const int index : fallible_) column(index);
  }

  Summary summary(int index) override {
    const auto source = source_of(index);
    return source ? input_->summary(*source) : Summary{};
  }

 private:
  // An expression is evaluated once for the whole batch, however many times its values are asked for.
  Vector fetch(int index, Rows rows, Arena& arena) override {
    if (const auto source = source_of(index)) return input_->column(*source, rows, arena);
    return rows.is_all() ? expressions_[index]->evaluate(*input_) : gather(column(index), rows, arena);
  }

  std::vector<Expression*> expressions_;
  std::vector<int> fallible_;
  Batch* input_ = nullptr;
};

}  // namespace colonnade::exec
