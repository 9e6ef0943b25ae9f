#pragma once

#include "exec/expr/expression.h"
#include "exec/expr/speculation.h"
#include "vector/column_store.h"
#include "vector/keys/dense_cache.h"

namespace colonnade::exec {

// A costly expression of one column, evaluated once for each dictionary entry or each value of a narrow range. An
// entry is evaluated only when a row has it: a dictionary also holds the values of dead, filtered and hidden rows.
class Memoized final : public Expression {
 public:
  Memoized(Expression* expression, int column, size_t memory_limit, const Speculation& speculation);

  Vector evaluate(Batch& batch) override;
  void rescan() override { cache_.forget(); }
  void release_memory() override;

 private:
  Expression* expression_;
  int column_;
  size_t memory_limit_;
  const Speculation& speculation_;
  DenseCache cache_;
  ColumnStore results_;
};

}  // namespace colonnade::exec
