// The variance of floats, by the updates of Youngs and Cramer for one more value, and of Chan, Golub and LeVeque for
// two sets. Ordinary C++.
#pragma once

#include <cmath>
#include <optional>

#include "pg/boundary.h"

namespace colonnade::series {

[[gnu::cold]] inline void check_overflow(double a, double b) {
  if (!std::isinf(a) && !std::isinf(b)) throw Error{ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE, "value out of range: overflow"};
}

template <class Float>
Float checked_sum(Float a, Float b) {
  const Float sum = a + b;
  if (std::isinf(sum)) [[unlikely]]
    check_overflow(a, b);
  return sum;
}

// Of two sets with these counts, whose means are so far apart in two variables.
inline double joint_deviations(double a, double b, double a_count, double b_count, double distance,
                               double other_distance) {
  const double deviations = a + b + a_count * b_count * distance * other_distance / (a_count + b_count);
  if (std::isinf(deviations)) check_overflow(a, b);
  return deviations;
}

struct Moments {
  double count = 0;
  double sum = 0;
  double squared_deviations = 0;  // From the mean.

  void add(double value) {
    const Moments before = *this;
    count += 1;
    sum += value;
    const double distance = value * count - sum;
    squared_deviations += distance * distance / (count * std::max(before.count, 1.0));
    if (std::isinf(sum) || std::isinf(squared_deviations)) [[unlikely]] {
      check_overflow(before.sum, value);
      squared_deviations = NAN;
    }
  }

  std::optional<double> spread(bool of_sample, bool square_root) const {
    const double freedom = count - (of_sample ? 1 : 0);
    if (freedom <= 0) return std::nullopt;
    return square_root ? std::sqrt(squared_deviations / freedom) : squared_deviations / freedom;
  }
};

// Neither may be empty.
inline Moments joined(const Moments& a, const Moments& b) {
  const double distance = a.sum / a.count - b.sum / b.count;
  return {a.count + b.count, checked_sum(a.sum, b.sum),
          joint_deviations(a.squared_deviations, b.squared_deviations, a.count, b.count, distance, distance)};
}

}  // namespace colonnade::series
