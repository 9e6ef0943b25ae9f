#pragma once

#include <optional>

#include "vector/vector.h"

namespace colonnade::exec {

// As PostgreSQL divides numerics, to the digit. Either operand may also be integers. Rows that `nulls` flags are left
// out. The quotients are wide. Empty if a divisor is 0 or a number is too large.
std::optional<Vector> divide_numerics(const Vector& a, const Vector& b, const uint8_t* nulls, Arena& arena);

}  // namespace colonnade::exec
