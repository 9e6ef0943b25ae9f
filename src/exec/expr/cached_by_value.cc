#include "exec/expr/cached_by_value.h"

#include "vector/scaled.h"

namespace colonnade::exec {
namespace {

constexpr uint32_t kUnknown = UINT32_MAX;

std::vector<Equality> identities_of(std::span<Expression* const> columns) {
  std::vector<Equality> equalities;
  for (const Expression* column : columns)
    equalities.emplace_back(column->type().by_value() ? kBigintType : kByteaType);
  return equalities;
}

}  // namespace

CachedByValue::CachedByValue(Expression* expression, std::vector<Expression*> columns, const CacheBudget& budget,
                             const Speculation& speculation)
    : Expression(expression->type()),
      expression_(adopt(expression)),
      columns_(std::move(columns)),
      budget_(budget),
      speculation_(speculation),
      keys_(identities_of(columns_), 0),
      results_(expression->type()) {}

Vector CachedByValue::evaluate(Batch& batch) {
  Arena& arena = batch.arena();
  if (keys_.bytes() + entries_.bytes() + results_.bytes() > budget_.share()) rescan();
  const std::span keys(arena.array<Vector>(columns_.size()), columns_.size());
  for (size_t i = 0; i < keys.size(); ++i) {
    keys[i] = columns_[i]->evaluate(batch);
    if (keys[i].opaque != nullptr) return expression_->evaluate(batch);
    if (keys[i].form == Form::kScaled) keys[i] = as_bytes(keys[i], arena);
  }
  const uint32_t* numbers = keys_.insert(keys, arena);
  entries_.pad(keys_.size(), kUnknown);
  uint32_t next_entry = results_.size();
  const Rows firsts = rows_where(batch.size(), arena, [&](uint32_t row) {
    const bool is_new = entries_[numbers[row]] == kUnknown;
    if (is_new) entries_[numbers[row]] = next_entry++;
    return is_new;
  });
  if (firsts.size > 0) {
    Selection selection;
    const Vector values = expression_->evaluate(selection.of(batch, firsts));
    if (speculation_.has_failed()) {
      for (uint32_t i = 0; i < firsts.size; ++i) entries_[numbers[firsts[i]]] = kUnknown;
      return all_null(type(), batch.size(), arena);
    }
    results_.append(values, arena);
  }
  return results_.gather({pick(entries_.data(), numbers, batch.size(), arena), batch.size()}, arena);
}

void CachedByValue::rescan() {
  keys_.clear();
  entries_.clear();
  results_.clear();
}

void CachedByValue::release_memory() {
  keys_.release_memory();
  entries_ = {};
  results_ = ColumnStore(type());
}

}  // namespace colonnade::exec
