#include "exec/expr/memoized.h"

#include "vector/datums.h"

namespace colonnade::exec {

Memoized::Memoized(Expression* expression, int column, const CacheBudget& budget, const Speculation& speculation)
    : Expression(expression->type()),
      expression_(adopt(expression)),
      column_(column),
      budget_(budget),
      speculation_(speculation),
      cache_(0),
      results_(expression->type()) {}

void Memoized::release_memory() {
  cache_.release_memory();
  results_ = ColumnStore(type());
}

Vector Memoized::evaluate(Batch& batch) {
  Arena& arena = batch.arena();
  const std::span<const Vector> key(&batch.column(column_), 1);
  constexpr size_t kMaxCacheBytes = size_t{4} << 20;
  cache_.set_max_bytes(std::min(budget_.share() / 2, kMaxCacheBytes));
  if (results_.bytes() > budget_.share() / 2) release_memory();
  const DenseCache::Fit fit = cache_.cover(key);
  if (fit == DenseCache::Fit::kNone) return expression_->evaluate(batch);
  if (fit == DenseCache::Fit::kFresh) results_.clear();

  const uint32_t* entries = cache_.look_up(key, arena, [&](Rows unknown) {
    const uint32_t* added = consecutive(results_.size(), unknown.size, arena).data();
    Selection selection;
    results_.append(expand(expression_->evaluate(selection.of(batch, unknown)), type(), arena), arena);
    return added;
  });
  if (speculation_.has_failed()) cache_.forget();
  const std::span<const uint32_t> rows(entries, batch.size());
  return type().physical == PhysicalType::kBytes ? results_.codes(rows, arena) : results_.gather(rows, arena);
}

}  // namespace colonnade::exec
