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
// entry is evaluated only when a row has it: a dictionary also holds the values of dead, filtered and hidden rows. But
// where that can do no harm, and many rows come, a large dictionary is taken in its own order and never held whole.
class Memoized final : public Expression {
 public:
  // `key` is the column, or all that the expression uses of it.
  Memoized(Expression* expression, Expression* key, const CacheBudget& budget, const Speculation& speculation);

  Vector evaluate(Batch& batch) override;
  void rescan() override {
    cache_.forget();
    dictionary_ = 0;
  }
  void release_memory() override;

 private:
  std::optional<Vector> evaluate_by_entries(Batch& batch);
  bool add_results(int column, const Vector& values);

  Expression* expression_;
  Expression* key_;
  const CacheBudget& budget_;
  const Speculation& speculation_;
  DenseCache cache_;
  ColumnStore results_;

  uint64_t dictionary_ = 0;
  uint64_t rows_seen_ = 0;       // With that dictionary.
  ColumnStore by_entry_;         // The result for NULL, and then those for its first entries.
  bool has_null_entry_ = false;  // Other than the first.
  Arena piece_arena_;
};

}  // namespace colonnade::exec
