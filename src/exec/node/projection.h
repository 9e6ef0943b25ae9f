#pragma once

#include <vector>

#include "exec/expr/expression.h"

namespace colonnade::exec {

// The values of a target list for a batch.
class Projection final : public Batch {
 public:
  void add(Expression* expression) {
    if (expression->can_fail() || expression->may_outgrow_batch())
      risky_.push_back(static_cast<int>(expressions_.size()));
    expressions_.push_back(expression);
  }
  // Set if this output is nothing but a column of the input.
  std::optional<int> source_of(int index) const { return expressions_[index]->column(); }

  // The consumer reads a column whenever it likes, outside any speculation. So this computes those that may be too
  // large, and if `avoids_errors` those that can fail.
  void start_on(Batch& input, bool is_heavy, bool avoids_errors) {
    start(input.size(), input.arena(), input.is_heavy() || is_heavy);
    input_ = &input;
    for (const int index : risky_) {
      if (avoids_errors || expressions_[index]->may_outgrow_batch()) column(index);
    }
  }

  Summary summary(int index) override {
    const auto source = source_of(index);
    return source ? input_->summary(*source) : Summary{};
  }

  uint64_t origin(int index) override {
    const auto source = source_of(index);
    return source ? input_->origin(*source) : 0;
  }

  Vector origin_rows(int index, Rows rows, Arena& arena) override {
    return input_->origin_rows(source_of(index).value_or(0), rows, arena);
  }

  std::optional<StoredColumn> stored(int index, Rows rows, Arena& arena) override {
    const auto source = source_of(index);
    return source ? input_->stored(*source, rows, arena) : std::nullopt;
  }

 private:
  // An expression is evaluated once for the whole batch, however many times its values are asked for.
  Vector fetch(int index, Rows rows, Arena& arena) override {
    if (const auto source = source_of(index)) return input_->column(*source, rows, arena);
    return rows.is_all() ? expressions_[index]->evaluate(*input_) : gather(column(index), rows, arena);
  }

  std::vector<Expression*> expressions_;
  std::vector<int> risky_;
  Batch* input_ = nullptr;
};

}  // namespace colonnade::exec
