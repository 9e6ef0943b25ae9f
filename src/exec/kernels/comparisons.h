#pragma once

#include "vector/keys/comparison.h"
#include "vector/vector.h"

namespace colonnade::exec {

// Of integers, or of floats if the domain says so. NULLs are left to the caller.
Vector compare_words(Comparison comparison, const Vector& a, const Vector& b, Arena& arena);

// For the functions that compare a date with a timestamp, in either order.
struct DateComparison {
  Sign sign;
  bool date_first;

  static std::optional<DateComparison> of_function(Oid function);
};

}  // namespace colonnade::exec
