#include "exec/expr/membership.h"

#include "exec/expr/logic.h"
#include "pg/boundary.h"

namespace colonnade::exec {

Membership::Membership(Expression* operand, const Equality& equality, Rules rules, Speculation& speculation)
    : Expression(kBooleanType),
      operand_(adopt(operand)),
      rules_(rules),
      speculation_(speculation),
      index_({equality}, pg_call(get_hash_memory_limit)) {
  mark_costly(!operand->type().by_value());
}

void Membership::add(const Vector& elements, const ValueType& type, Arena& arena) {
  const Rows present = rows_not_null(elements.nulls, elements.size, arena);
  has_null_ = has_null_ || (present.size < elements.size && !rules_.never_null);
  if (present.size == 0) return;
  const Vector values = expand(without_nulls(elements, present, arena), type, arena);
  index_.insert({&values, 1}, arena);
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

  const Vector values = expand(operand_->evaluate(batch), operand_->type(), arena);
  const uint32_t* numbers = index_.find({&values, 1}, arena);
  auto* __restrict words = arena.array<int64_t>(size);
  for (uint32_t row = 0; row < size; ++row) words[row] = (numbers[row] != KeyIndex::kAbsent ? 1 : 0) ^ if_absent;
  Vector result = Vector::of_booleans(words, size);
  if (has_null_) {
    auto* nulls = arena.array<uint8_t>(size);
    for (uint32_t row = 0; row < size; ++row) nulls[row] = numbers[row] == KeyIndex::kAbsent ? 1 : 0;
    result.nulls = nulls;
  } else if (!is_empty && !rules_.never_null) {
    result.nulls = values.nulls;
  }
  return result;
}

}  // namespace colonnade::exec
