#pragma once

#include <span>

#include "vector/keys/ordering.h"

namespace colonnade {

struct SortColumn {
  Vector values;  // Of any length, with no codes and nothing opaque.
  Ordering* ordering;
  bool nulls_first;
};

struct SortedRows {
  std::span<uint32_t> rows;  // Rows that tie keep their order.
  const uint8_t* repeats;    // For each place, whether its row ties with the one before in the leading columns.
};

SortedRows radix_sort(std::span<const SortColumn> columns, size_t leading_columns, Arena& arena);

// What that takes from the arena, at most.
inline constexpr size_t kSortBytesPerRow = 40;

// The row that would be in this place if the values, of which none is NULL, were sorted.
uint32_t row_in_place(const Vector& values, Ordering& ordering, uint32_t place, Arena& arena);

}  // namespace colonnade
