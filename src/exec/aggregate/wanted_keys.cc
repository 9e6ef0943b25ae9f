#include "exec/aggregate/wanted_keys.h"

#include "vector/row_selection.h"

namespace colonnade::exec {

void WantedKeys::add(int column, const RuntimeFilter& filter, Operator& input) {
  if (filter.sign || filter.keeps_nulls || filter.is_leaders_alone || filter.domain != Domain::kInteger) return;
  Column& added = columns_.emplace_back(column, filter.operand);
  input.add_runtime_filter(
      column, {.domain = filter.domain, .operand = [&added] { return added.keys ? added.operand() : nullptr; }});
}

void WantedKeys::start(double most_keys, size_t memory_limit) {
  constexpr size_t kBytesPerKey = 64;
  for (Column& column : columns_) {
    column.keys.reset();
    const Vector* list = column.operand();
    if (list == nullptr || list->size > most_keys || list->size > memory_limit / kBytesPerKey) continue;
    KeyIndex& keys = column.keys.emplace(std::vector{Equality(kBigintType)}, memory_limit);
    Arena arena;
    for (uint32_t first = 0; first < list->size; first += kBatchRows, arena.reset()) {
      const Vector some = Vector::of_words(list->words + first, std::min(kBatchRows, list->size - first));
      keys.insert({&some, 1}, arena);
    }
  }
}

bool WantedKeys::is_heeding() const {
  return std::ranges::any_of(columns_, [](const Column& column) { return column.keys.has_value(); });
}

Batch* WantedKeys::narrow(Batch& batch) {
  Batch* rest = &batch;
  for (Column& column : columns_) {
    if (!column.keys) continue;
    if (column.keys->size() == 0) return nullptr;
    const uint32_t* numbers = column.keys->find({&rest->column(column.index), 1}, batch.arena());
    const Rows rows = rows_with(numbers, rest->size(), KeyIndex::kAbsent, false, batch.arena());
    if (rows.size == 0) return nullptr;
    rest = &column.selection.of(*rest, rows);
  }
  return rest;
}

}  // namespace colonnade::exec
