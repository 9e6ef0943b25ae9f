#pragma once

#include "exec/expr/expression.h"
#include "exec/expr/speculation.h"
#include "vector/column_store.h"
#include "vector/keys/dense_cache.h"

namespace colonnade::exec {

// The expressions of one node that cache their results share work_mem equally.
struct CacheBudget {
  size_t users = 0;

  size_t share() const { return static_cast<size_t>(work_mem) * 1024 / users; }
};

// A costly expression of one column, evaluated once for each dictionary entry or each value of a narrow range. An
// entry is evaluated only when a row has it: a dictionary also holds the values of dead, filtered and hidden rows.
class Memoized final : public Expression {
 public:
  Memoized(Expression* expression, int column, const CacheBudget& budget, const Speculation& speculation);

  Vector evaluate(Batch& batch) override;
  void rescan() override { cache_.forget(); }
  void release_memory() override;

 private:
  Expression* expression_;
  int column_;
  const CacheBudget& budget_;
  const Speculation& speculation_;
  DenseCache cache_;
  ColumnStore results_;
};

}  // namespace colonnade::exec
