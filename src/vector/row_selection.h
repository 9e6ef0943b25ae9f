// Ways to say which rows of a batch go on. Each gives Rows::all() where no row is left out.
#pragma once

#include "codec/value.h"
#include "vector/vector.h"

namespace colonnade {

Rows rows_in(const codec::RowMask& mask, uint32_t size, Arena& arena);
// The rows of a boolean vector that are neither false nor NULL.
Rows true_rows(const Vector& booleans, Arena& arena);
// The rows that have, or else that don't have, this number.
Rows rows_with(const uint32_t* numbers, uint32_t size, uint32_t number, bool wanted, Arena& arena);
// The rows among the first `size` that are not in `rows`.
Rows other_rows(Rows rows, uint32_t size, Arena& arena);
// A byte for each of the first `size` bits.
const uint8_t* flags_of(const codec::RowMask& mask, uint32_t size, Arena& arena);

template <class Predicate>
Rows rows_where(uint32_t size, Arena& arena, Predicate holds) {
  auto* __restrict positions = arena.array<uint16_t>(size);
  uint32_t count = 0;
#pragma GCC unroll 4
  for (uint32_t row = 0; row < size; ++row) {
    positions[count] = row;
    count += holds(row) ? 1 : 0;
  }
  return count == size ? Rows::all(size) : Rows{positions, count};
}

inline Rows rows_not_null(const uint8_t* nulls, uint32_t size, Arena& arena) {
  if (nulls == nullptr) return Rows::all(size);
  return rows_where(size, arena, [nulls](uint32_t row) { return nulls[row] == 0; });
}

// The values of `rows`, which rows_not_null() gave.
inline Vector without_nulls(Vector vector, Rows rows, Arena& arena) {
  vector.nulls = nullptr;
  return gather(vector, rows, arena);
}
inline std::span<const Vector> without_nulls(std::span<const Vector> vectors, Rows present, Arena& arena) {
  const std::span picked(arena.array<Vector>(vectors.size()), vectors.size());
  for (size_t i = 0; i < vectors.size(); ++i) picked[i] = without_nulls(vectors[i], present, arena);
  return picked;
}

}  // namespace colonnade
