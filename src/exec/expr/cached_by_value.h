#pragma once

#include "exec/expr/memoized.h"
#include "vector/keys/key_index.h"

namespace colonnade::exec {

// A costly expression, such as a subquery, that is run once for each combination of the columns that it uses, when a
// row first has it. Values count as the same only if their bytes are, since it may tell 1.0 from 1.00.
class CachedByValue final : public Expression {
 public:
  CachedByValue(Expression* expression, std::vector<Expression*> columns, const CacheBudget& budget,
                const Speculation& speculation);

  Vector evaluate(Batch& batch) override;
  void rescan() override;
  void release_memory() override;

 private:
  Expression* expression_;
  std::vector<Expression*> columns_;
  const CacheBudget& budget_;
  const Speculation& speculation_;
  KeyIndex keys_;
  GrowingArray<uint32_t> entries_;  // Of each key's result.
  ColumnStore results_;
};

}  // namespace colonnade::exec
