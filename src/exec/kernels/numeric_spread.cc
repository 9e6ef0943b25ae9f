#include "exec/kernels/numeric_spread.h"

#include <cmath>

#include "exec/kernels/numeric_division.h"
#include "vector/scaled.h"

namespace colonnade::exec {
namespace {

using Int128 = __int128;

// To the nearest whole number.
Int128 root_of(Int128 square) {
  if (square == 0) return 0;
  auto root = static_cast<Int128>(std::sqrt(static_cast<double>(square)));
  root = (root + square / root) / 2;  // A step of Newton's method leaves it right, or one too large.
  if (root * root > square) --root;
  return square - root * root > root ? root + 1 : root;
}

}  // namespace

// (n * squares - sum * sum) / (n * n), or over n * (n - 1). Where all values are equal it is 0, with no decimals.
std::optional<Vector> spreads_of(const Moments& moments, bool of_sample, bool square_root, Arena& arena) {
  const auto sums = widened(moments.sums, arena);
  const auto squares = widened(moments.squares, arena);
  if (!sums || !squares) return std::nullopt;
  const uint32_t size = sums->size;
  auto* deviations = arena.filled<Int128>(size, 0);
  auto* divisors = arena.filled<Int128>(size, 1);
  auto* scales = arena.filled<uint8_t>(size, 0);
  auto* nulls = arena.array<uint8_t>(size);
  for (uint32_t row = 0; row < size; ++row) {
    const Int128 count = moments.counts[row];
    nulls[row] = count <= (of_sample ? 1 : 0) ? 1 : 0;
    if (nulls[row] != 0) continue;
    const Int128 sum = sums->wide_words()[row];
    Int128 square_of_sum = 0;
    scales[row] = squares->display_scale(row);
    if (scales[row] != 2 * sums->display_scale(row) || __builtin_mul_overflow(sum, sum, &square_of_sum) ||
        __builtin_mul_overflow(count, squares->wide_words()[row], &deviations[row]))
      return std::nullopt;
    deviations[row] -= square_of_sum;
    divisors[row] = count * (of_sample ? count - 1 : count);
  }
  const auto variances =
      divide_numerics(wide_vector(deviations, size, 0, scales), wide_vector(divisors, size, 0, nullptr), nulls, arena);
  if (!variances) return std::nullopt;

  auto* spreads = arena.array<Int128>(size);
  for (uint32_t row = 0; row < size; ++row) {
    spreads[row] = variances->wide_words()[row];
    scales[row] = deviations[row] == 0 ? 0 : variances->display_scale(row);
    if (!square_root) continue;
    if (scales[row] >= kWidePowersOfTen.size() ||
        __builtin_mul_overflow(spreads[row], kWidePowersOfTen[scales[row]], &spreads[row]) ||
        spreads[row] > kWidePowersOfTen.back())
      return std::nullopt;
    spreads[row] = root_of(spreads[row]);
  }
  Vector result = wide_vector(spreads, size, 0, scales);
  result.nulls = nulls;
  return result;
}

}  // namespace colonnade::exec
