#include "exec/expr/logic.h"

namespace colonnade::exec {

Rows narrow(Batch& batch, Rows rows, Expression& condition) {
  if (rows.size == 0) return rows;
  Selection selection;
  return compose(rows, condition.select(selection.of(batch, rows)), batch.arena());
}

Connective::Connective(Kind kind, std::vector<Expression*> terms)
    : Expression(kBooleanType), kind_(kind), terms_(std::move(terms)) {
  for (Expression* term : terms_) adopt(term);
}

Vector Connective::evaluate(Batch& batch) {
  Arena& arena = batch.arena();
  const uint32_t size = batch.size();
  const int64_t neutral = kind_ == Kind::kAnd ? 1 : 0;
  auto* __restrict decided = arena.filled<int64_t>(size, 0);
  uint8_t* unknown = nullptr;
  for (Expression* term : terms_) {
    const bool spared = term != terms_[0] && (term->can_fail() || term->is_costly());
    const Rows rows =
        spared ? rows_where(size, arena, [=](uint32_t row) { return decided[row] == 0; }) : Rows::all(size);
    if (rows.size == 0) break;
    Selection selection;
    const Vector values = term->evaluate(selection.of(batch, rows));
    if (values.nulls == nullptr && rows.is_all()) {
      for (uint32_t row = 0; row < size; ++row) decided[row] |= values.words[row] ^ neutral;
      continue;
    }
    if (values.nulls != nullptr && unknown == nullptr) unknown = arena.filled<uint8_t>(size, 0);
    for (uint32_t i = 0; i < rows.size; ++i) {
      if (values.is_null(i)) {
        unknown[rows[i]] = 1;
      } else {
        decided[rows[i]] |= values.words[i] ^ neutral;
      }
    }
  }
  if (unknown != nullptr) {
    for (uint32_t row = 0; row < size; ++row) unknown[row] &= ~decided[row];
  }
  for (uint32_t row = 0; row < size; ++row) decided[row] ^= neutral;
  Vector result = Vector::of_booleans(decided, size);
  result.nulls = unknown;
  return result;
}

Rows Connective::select(Batch& batch) {
  if (kind_ == Kind::kOr || (!can_fail() && !is_costly())) return Expression::select(batch);
  Rows rows = Rows::all(batch.size());
  for (Expression* term : terms_) rows = narrow(batch, rows, *term);
  return rows;
}

Vector TruthTable::evaluate(Batch& batch) {
  const uint32_t size = batch.size();
  const int64_t if_false = outcomes_.if_false ? 1 : 0;
  auto* __restrict words = batch.arena().filled(size, if_false);
  Vector result = Vector::of_booleans(words, size);
  const bool reads_values = outcomes_.if_true != outcomes_.if_false;
  if (const auto column = operand_->column(); column && !reads_values && batch.summary(*column).has_no_nulls())
    return result;

  const Vector operand = operand_->evaluate(batch);
  if (reads_values) {
    for (uint32_t row = 0; row < size; ++row) words[row] ^= operand.words[row];
  }
  if (!outcomes_.if_null) {
    result.nulls = operand.nulls;
  } else if (operand.nulls != nullptr) {
    const int64_t if_null = *outcomes_.if_null ? 1 : 0;
    for (uint32_t row = 0; row < size; ++row) words[row] = operand.nulls[row] != 0 ? if_null : words[row];
  }
  return result;
}

}  // namespace colonnade::exec
