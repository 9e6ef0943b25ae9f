#include "exec/expr/membership.h"

#include "exec/expr/logic.h"
#include "exec/expr/partial_match.h"
#include "pg/boundary.h"

namespace colonnade::exec {

Membership::Membership(std::vector<Expression*> operands, std::vector<Equality> equalities, Rules rules,
                       Speculation& speculation)
    : Expression(kBooleanType),
      operands_(std::move(operands)),
      rules_(rules),
      speculation_(speculation),
      equalities_(std::move(equalities)),
      index_(equalities_, pg_call(get_hash_memory_limit)),
      with_nulls_(equalities_, 0) {
  for (Expression* operand : operands_) mark_costly(!adopt(operand)->type().by_value());
}

void Membership::add(std::span<const Vector> columns, Arena& arena) {
  const uint32_t size = columns[0].size;
  const Rows present = rows_not_null(any_null(columns, arena), size, arena);
  if (present.size < size && !rules_.never_null)
    with_nulls_.insert(gather_all(columns, other_rows(present, size, arena), arena), arena);
  if (present.size > 0) index_.insert(without_nulls(columns, present, arena), arena);
}

const Vector& Membership::elements() {
  if (loaded_) return elements_;
  index_.clear();
  arena_.reset();
  with_nulls_.clear();
  fill();
  loaded_ = true;
  return elements_ = index_.key(0).all(arena_);
}

void Membership::release_set() {
  forget();
  index_.release_memory();
  with_nulls_.release_memory();
  arena_ = {};
}

bool Membership::refuses_to_fill() {
  return !loaded_ && fill_can_fail() && speculation_.refuses(Speculation::Outcome::kNeedsFirstUse);
}

// The rows that equal no element for sure, but may. Null if there are none.
const uint8_t* Membership::flag_unknown(std::span<const Vector> values, const uint32_t* numbers, Arena& arena) {
  const uint32_t size = values[0].size;
  const uint8_t* nulls = index_.size() > 0 ? any_null(values, arena) : nullptr;
  if (with_nulls_.size() == 0 && (width() == 1 || nulls == nullptr)) return nulls;
  auto* unknown = arena.filled<uint8_t>(size, 0);
  const Rows absent = rows_with(numbers, size, KeyIndex::kAbsent, true, arena);
  for (uint32_t i = 0; width() == 1 && i < absent.size; ++i) unknown[absent[i]] = 1;
  if (width() == 1) return unknown;
  flag_partial_matches(values, absent, with_nulls_, equalities_, unknown, arena);
  if (nulls != nullptr)
    flag_partial_matches(values, other_rows(rows_not_null(nulls, size, arena), size, arena), index_, equalities_,
                         unknown, arena);
  return unknown;
}

Vector Membership::evaluate(Batch& batch) {
  Arena& arena = batch.arena();
  const uint32_t size = batch.size();
  if (refuses_to_fill()) return all_null(type(), size, arena);
  const bool is_empty = elements().size == 0;
  const int64_t if_absent = rules_.negated ? 1 : 0;
  if (is_empty && with_nulls_.size() == 0 && !rules_.evaluates_for_empty_set)
    return Vector::of_booleans(arena.filled(size, if_absent), size);

  const std::span values(arena.array<Vector>(width()), width());
  for (size_t i = 0; i < width(); ++i) values[i] = expand(operands_[i]->evaluate(batch), operands_[i]->type(), arena);
  const uint32_t* numbers = index_.find(values, arena);
  auto* __restrict words = arena.array<int64_t>(size);
  for (uint32_t row = 0; row < size; ++row) words[row] = (numbers[row] != KeyIndex::kAbsent ? 1 : 0) ^ if_absent;
  Vector result = Vector::of_booleans(words, size);
  if (!rules_.never_null) result.nulls = flag_unknown(values, numbers, arena);
  return result;
}

}  // namespace colonnade::exec
