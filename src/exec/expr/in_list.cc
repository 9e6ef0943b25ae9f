#include "exec/expr/in_list.h"

#include "exec/expr/logic.h"
#include "pg/boundary.h"

extern "C" {
#include "utils/array.h"
#include "utils/lsyscache.h"
}

namespace colonnade::exec {

InList::InList(Expression* operand, Constant* array, const Equality& equality, bool negated)
    : Expression(kBooleanType),
      operand_(adopt(operand)),
      array_(array),
      negated_(negated),
      index_({equality}, pg_call(get_hash_memory_limit)) {
  adopt(array);
  add_traits(false, !operand->type().by_value());
}

void InList::load() {
  if (loaded_) return;
  index_.clear();
  arena_.reset();
  const Vector& value = array_->value();
  has_null_ = value.is_null(0);
  if (!has_null_) {
    auto* array = reinterpret_cast<ArrayType*>(to_datum(value, 0, array_->type(), arena_));
    const ValueType element_type = ValueType::of(ARR_ELEMTYPE(array));
    ArrayIterator iterator = pg_call([&] { return array_create_iterator(array, 0, nullptr); });
    Arena scratch;
    for (bool more = true; more; scratch.reset()) {
      VectorBuilder builder(element_type, kBatchRows, scratch);
      pg_call([&] {
        NullableDatum element{};
        for (uint32_t i = 0; i < kBatchRows && (more = array_iterate(iterator, &element.value, &element.isnull)); ++i) {
          has_null_ = has_null_ || element.isnull;
          if (!element.isnull) builder.append(element.value, false);
        }
      });
      const Vector elements = expand(builder.finish(), element_type, scratch);
      if (elements.size > 0) index_.insert({&elements, 1}, scratch);
    }
    pg_call([&] { array_free_iterator(iterator); });
  }
  elements_ = index_.key(0).all(arena_);
  loaded_ = true;
}

const Vector* InList::known_elements() {
  if (array_->known_value() == nullptr) return nullptr;
  load();
  return &elements_;
}

Vector InList::evaluate(Batch& batch) {
  Arena& arena = batch.arena();
  const uint32_t size = batch.size();
  const Vector values = expand(operand_->evaluate(batch), operand_->type(), arena);
  load();
  const uint32_t* numbers = index_.find({&values, 1}, arena);
  auto* __restrict words = arena.array<int64_t>(size);
  const int64_t if_absent = negated_ ? 1 : 0;
  for (uint32_t row = 0; row < size; ++row) words[row] = (numbers[row] != KeyIndex::kAbsent ? 1 : 0) ^ if_absent;
  Vector result = Vector::of_booleans(words, size);
  if (has_null_) {
    auto* nulls = arena.array<uint8_t>(size);
    for (uint32_t row = 0; row < size; ++row) nulls[row] = numbers[row] == KeyIndex::kAbsent ? 1 : 0;
    result.nulls = nulls;
  } else if (index_.size() > 0) {
    result.nulls = values.nulls;
  }
  return result;
}

}  // namespace colonnade::exec
