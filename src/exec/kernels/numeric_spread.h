#pragma once

#include <optional>

#include "vector/vector.h"

namespace colonnade::exec {

// Of some groups' values.
struct Moments {
  const int64_t* counts;
  Vector sums;
  Vector squares;
};

// Variances or standard deviations as PostgreSQL gives them, to the digit. They are wide. Empty if a number is too
// large.
std::optional<Vector> spreads_of(const Moments& moments, bool of_sample, bool square_root, Arena& arena);

}  // namespace colonnade::exec
