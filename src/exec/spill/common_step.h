// Words that all lie a whole number of steps apart, as timestamps of whole minutes and round amounts do.
#pragma once

#include <bit>
#include <optional>

#include "vector/vector.h"

namespace colonnade::exec {

inline size_t bytes_to_hold(uint64_t offset) { return (std::bit_width(offset) + 7) / 8; }

// Each word is `first + step * counts.words[row]`.
struct Steps {
  int64_t first;
  uint64_t step;
  Vector counts;
};

// Empty unless the counts are at least a byte narrower than offsets within `bounds`. A NULL row counts 0.
std::optional<Steps> in_common_steps(const Vector& words, Bounds bounds, Arena& arena);

}  // namespace colonnade::exec
