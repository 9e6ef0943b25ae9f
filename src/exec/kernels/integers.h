#pragma once

#include "exec/kernels/kernel.h"
#include "vector/simd.h"

namespace colonnade::exec {

inline constexpr Bounds kInt64Range{INT64_MIN, INT64_MAX};

// The values of an integer type.
Bounds range_of(const ValueType& type);
// The vector with its bounds, or nothing if a word lies outside `range`.
Result confined(Vector words, Bounds range);
// Of the words of two vectors, or nothing on overflow.
Result calculate(simd::Operation operation, const Vector& a, const Vector& b, Arena& arena);

// A quotient or a remainder.
bool is_integer_division(Oid function);

}  // namespace colonnade::exec
