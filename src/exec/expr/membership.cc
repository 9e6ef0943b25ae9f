#include "exec/expr/membership.h"

#include "exec/expr/logic.h"
#include "pg/boundary.h"

namespace colonnade::exec {

Membership::Membership(std::vector<Expression*> operands, std::vector<Equality> equalities, Rules rules,
                       Speculation& speculation)
    : Expression(kBooleanType),
      operands_(std::move(operands)),
      rules_(rules),
      speculation_(speculation),
      index_(std::move(equalities), pg_call(get_hash_memory_limit)) {
  for (Expression* operand : operands_) mark_costly(!adopt(operand)->type().by_value());
}

void Membership::add(std::span<const Vector> columns, Arena& arena) {
  const uint32_t size = columns[0].size;
  const Rows present = rows_not_null(any_null(columns, arena), size, arena);
  has_null_ = has_null_ || (present.size < size && !rules_.never_null);
  if (present.size > 0) index_.insert(without_nulls(columns, present, arena), arena);
}

const Vector& Membership::elements() {
  if (loaded_) return elements_;
  index_.clear();
  arena_.reset();
  has_null_ = false;
  fill();
  loaded_ = true;
  return elements_ = index_.key(0).all(arena_);
}

void Membership::release_set() {
  forget();
  index_.release_memory();
  arena_ = {};
}

bool Membership::refuses_to_fill() {
  return !loaded_ && fill_can_fail() && speculation_.refuses(Speculation::Outcome::kNeedsFirstUse);
}

Vector Membership::evaluate(Batch& batch) {
  Arena& arena = batch.arena();
  const uint32_t size = batch.size();
  if (refuses_to_fill()) return all_null(type(), size, arena);
  const bool is_empty = elements().size == 0;
  const int64_t if_absent = rules_.negated ? 1 : 0;
  if (is_empty && !has_null_ && !rules_.evaluates_for_empty_set)
    return Vector::of_booleans(arena.filled(size, if_absent), size);

  const std::span values(arena.array<Vector>(width()), width());
  for (size_t i = 0; i < width(); ++i) values[i] = expand(operands_[i]->evaluate(batch), operands_[i]->type(), arena);
  const uint32_t* numbers = index_.find(values, arena);
  auto* __restrict words = arena.array<int64_t>(size);
  for (uint32_t row = 0; row < size; ++row) words[row] = (numbers[row] != KeyIndex::kAbsent ? 1 : 0) ^ if_absent;
  Vector result = Vector::of_booleans(words, size);
  if (has_null_) {
    auto* nulls = arena.array<uint8_t>(size);
    for (uint32_t row = 0; row < size; ++row) nulls[row] = numbers[row] == KeyIndex::kAbsent ? 1 : 0;
    result.nulls = nulls;
  } else if (!is_empty && !rules_.never_null) {
    result.nulls = any_null(values, arena);
  }
  return result;
}

}  // namespace colonnade::exec
