#include "exec/expr/in_list.h"

#include "pg/boundary.h"

extern "C" {
#include "utils/array.h"
}

namespace colonnade::exec {

InList::InList(Expression* operand, Constant* array, const Equality& equality, bool negated, Speculation& speculation)
    : Membership({operand}, {equality}, {.negated = negated, .evaluates_for_empty_set = true}, speculation),
      array_(array),
      element_type_(equality.type()) {}

void InList::fill() {
  Arena arena;
  const Vector& value = array_->value();
  if (value.is_null(0)) {
    const Vector unknown = all_null(element_type_, 1, arena);
    return add({&unknown, 1}, arena);
  }
  auto* array = reinterpret_cast<ArrayType*>(to_datum(value, 0, array_->type(), arena));
  const ValueType type = ValueType::of(ARR_ELEMTYPE(array));
  ArrayIterator iterator = pg_call([&] { return array_create_iterator(array, 0, nullptr); });
  Arena scratch;
  for (bool more = true; more; scratch.reset()) {
    VectorBuilder builder(type, kBatchRows, scratch);
    pg_call([&] {
      NullableDatum element{};
      for (uint32_t i = 0; i < kBatchRows && (more = array_iterate(iterator, &element.value, &element.isnull)); ++i) {
        builder.append(element.value, element.isnull);
      }
    });
    const Vector elements = expand(builder.finish(), type, scratch);
    add({&elements, 1}, scratch);
  }
  pg_call([&] { array_free_iterator(iterator); });
}

}  // namespace colonnade::exec
