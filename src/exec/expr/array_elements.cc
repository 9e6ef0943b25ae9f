#include "exec/expr/array_elements.h"

#include "exec/expr/logic.h"

namespace colonnade::exec {

// A subscript is not evaluated for an array that is NULL.
Vector ArrayElement::evaluate(Batch& batch) {
  Arena& arena = batch.arena();
  const Vector arrays = expand(array_->evaluate(batch), array_->type(), arena);
  const Rows present =
      arrays.nulls == nullptr ? Rows::all(arrays.size) : rows_not_null(arrays.nulls, arrays.size, arena);
  if (present.size == 0) return all_null(type(), arrays.size, arena);
  Selection selection;
  const Vector subscripts = subscript_->evaluate(selection.of(batch, present));
  ElementCollector elements(element_, arrays.size, arena);
  for (uint32_t row = 0, next = 0; row < arrays.size; ++row) {
    const uint32_t own = arrays.is_null(row) ? 0 : next++;
    StoredArray array(arrays.is_null(row) || subscripts.is_null(own) ? "" : arrays.bytes_at(row), element_);
    const int64_t place = subscripts.words[own] - array.first_subscript(0);
    array.skip(array.dimensions() == 1 && place >= 0 ? place : UINT32_MAX);
    elements.append(array.done() ? std::nullopt : array.next());
  }
  return elements.finish();
}

InArray::InArray(const ElementType& element, Expression* value, Expression* array, bool is_negated)
    : Expression(kBooleanType), element_(element), value_(adopt(value)), array_(adopt(array)), is_negated_(is_negated) {
  mark_costly();
}

Vector InArray::evaluate(Batch& batch) {
  Arena& arena = batch.arena();
  const Vector values = expand(value_->evaluate(batch), value_->type(), arena);
  const Vector arrays = expand(array_->evaluate(batch), array_->type(), arena);
  auto* results = arena.array<int64_t>(batch.size());
  auto* nulls = arena.array<uint8_t>(batch.size());
  for (uint32_t row = 0; row < batch.size(); ++row) {
    bool is_found = false;
    bool is_unknown = arrays.is_null(row);
    for (StoredArray array(is_unknown ? "" : arrays.bytes_at(row), element_); !is_found && !array.done();) {
      const std::optional<std::string_view> element = array.next();
      const bool has_both = element && !values.is_null(row);
      is_unknown = is_unknown || !has_both;
      is_found = has_both && (element_.type.by_value() ? element_.word_in(*element) == values.words[row]
                                                       : same_bytes(*element, values.bytes_at(row)));
    }
    results[row] = is_found != is_negated_ ? 1 : 0;
    nulls[row] = is_unknown && !is_found ? 1 : 0;
  }
  return with_nulls(Vector::of_booleans(results, batch.size()), nulls, arena);
}

}  // namespace colonnade::exec
