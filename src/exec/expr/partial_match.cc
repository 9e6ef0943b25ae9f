#include "exec/expr/partial_match.h"

#include "pg/boundary.h"
#include "vector/row_selection.h"

namespace colonnade::exec {
namespace {

// The rows of `many` that may equal one row of `others`.
Rows rows_that_may_equal(std::span<const Vector> many, std::span<const Vector> others, uint32_t other,
                         std::span<Equality> equalities, Arena& arena) {
  check_interrupts();
  const uint32_t size = many[0].size;
  auto* differs = arena.filled<uint8_t>(size, 0);
  for (size_t i = 0; i < many.size(); ++i) {
    if (others[i].is_null(other)) continue;
    auto* here = arena.filled<uint8_t>(size, 0);
    equalities[i].flag_differences(many[i], repeat(gather(others[i], std::span(&other, 1), arena), size, arena), here,
                                   arena);
    for (uint32_t row = 0; row < size; ++row) differs[row] |= many[i].is_null(row) ? 0 : here[row];
  }
  return rows_where(size, arena, [differs](uint32_t row) { return differs[row] == 0; });
}

}  // namespace

// The shorter side goes row by row. Many rows match one of the first keys, so the slices start small.
void flag_partial_matches(std::span<const Vector> values, Rows rows, const KeyIndex& keys,
                          std::span<Equality> equalities, uint8_t* flags, Arena& arena) {
  const std::span columns(arena.array<Vector>(values.size()), values.size());
  Arena slice_arena;
  Arena scratch;
  for (uint32_t first = 0, count = 0; first < keys.size(); first += count, slice_arena.reset()) {
    const auto is_unflagged = [&](uint32_t i) { return flags[rows[i]] == 0; };
    const Rows left = compose(rows, rows_where(rows.size, slice_arena, is_unflagged), slice_arena);
    if (left.size == 0) return;
    const std::span<const Vector> open = gather_all(values, left, slice_arena);
    count = std::min({first + 1, kBatchRows, keys.size() - first});
    for (size_t i = 0; i < columns.size(); ++i) columns[i] = keys.key(i).slice(first, count, slice_arena);
    for (uint32_t key = 0; count < left.size && key < count; ++key, scratch.reset()) {
      const Rows found = rows_that_may_equal(open, columns, key, equalities, scratch);
      for (uint32_t i = 0; i < found.size; ++i) flags[left[found[i]]] = 1;
    }
    for (uint32_t i = 0; count >= left.size && i < left.size; ++i, scratch.reset())
      flags[left[i]] = rows_that_may_equal(columns, open, i, equalities, scratch).size > 0 ? 1 : 0;
  }
}

}  // namespace colonnade::exec
