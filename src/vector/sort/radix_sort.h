#pragma once

#include <array>
#include <span>

#include "vector/keys/ordering.h"

namespace colonnade {

struct SortColumn {
  Vector values;  // Of any length, with no codes.
  Ordering* ordering;
  bool nulls_first;
  bool only_groups = false;  // Equal values must come together, but in any order.
};

// A stretch of a sorted order. Lists of them ascend, and don't overlap.
struct Places {
  uint64_t begin;
  uint64_t end;
};
inline constexpr std::array<Places, 1> kAllPlaces{{{0, UINT64_MAX}}};

// Those of a list that end after a place.
std::span<const Places> places_after(std::span<const Places> list, uint64_t place);

// The rows that sorting would put in the wanted places, which are counted from `first_place`. Rows that tie keep their
// order.
std::span<uint32_t> radix_sort(std::span<const SortColumn> columns, Arena& arena,
                               std::span<const Places> wanted = kAllPlaces, uint64_t first_place = 0);
// What that takes from the arena.
inline constexpr size_t kSortBytesPerRow = 28;

}  // namespace colonnade
