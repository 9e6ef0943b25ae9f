#include "exec/kernels/numeric_division.h"

#include <bit>

#include "vector/scaled.h"

namespace colonnade::exec {
namespace {

using Magnitude = unsigned __int128;

constexpr int kDecimalsPerDigit = 4;  // PostgreSQL's digits are of base 10,000.
constexpr int kSignificantDecimals = 16;
constexpr int kMaxDecimals = kWidePowersOfTen.size() - 1;

// One less than the number of decimals, of a magnitude that is not 0.
int exponent_of(Magnitude magnitude) {
  const auto high = static_cast<uint64_t>(magnitude >> 64);
  const int bits = high != 0 ? 64 + std::bit_width(high) : std::bit_width(static_cast<uint64_t>(magnitude));
  const int exponent = bits * 1233 >> 12;  // log10(2) is a little over 1233 / 2^12.
  return magnitude < static_cast<Magnitude>(kWidePowersOfTen[exponent]) ? exponent - 1 : exponent;
}

struct Operand {
  Magnitude magnitude;
  bool negative;
  int scale;
  int exponent = 0;
  // The first digit that is not 0 is worth 10,000^weight.
  int weight = 0;
  uint64_t first_digit = 0;

  Operand(const Vector& wide, uint32_t row) : negative(wide.wide_words()[row] < 0), scale(wide.display_scale(row)) {
    magnitude = negative ? -static_cast<Magnitude>(wide.wide_words()[row]) : wide.wide_words()[row];
    if (magnitude == 0) return;
    exponent = exponent_of(magnitude);
    weight = (exponent - scale) >> 2;
    const int dropped = weight * kDecimalsPerDigit + scale;
    first_digit = dropped <= 0 ? magnitude * kPowersOfTen[-dropped] : magnitude / kWidePowersOfTen[dropped];
  }
};

// PostgreSQL shows at least 16 significant decimals, by a guess from the first digits, and no fewer after the point
// than either operand has.
int quotient_scale(const Operand& a, const Operand& b) {
  const int weight = a.weight - b.weight - (a.first_digit <= b.first_digit ? 1 : 0);
  return std::max({kSignificantDecimals - weight * kDecimalsPerDigit, a.scale, b.scale});
}

// a * 10^shift / b, rounded. The division takes on as many decimals at a time as there is room for.
std::optional<Magnitude> quotient_of(const Operand& a, const Operand& b, int shift) {
  const int room = kMaxDecimals - 1 - b.exponent;
  if (room <= 0 || a.exponent - b.exponent + shift >= kMaxDecimals - 1) return std::nullopt;
  Magnitude quotient = 0;
  Magnitude rest = a.magnitude;
  int step = std::clamp(kMaxDecimals - 1 - a.exponent, 0, shift);
  do {
    rest *= kWidePowersOfTen[step];
    const Magnitude digits = rest / b.magnitude;
    quotient = quotient * kWidePowersOfTen[step] + digits;
    rest -= digits * b.magnitude;
    shift -= step;
    step = std::min(room, shift);
  } while (shift > 0);
  return quotient + (2 * rest >= b.magnitude ? 1 : 0);
}

}  // namespace

std::optional<Vector> divide_numerics(const Vector& a, const Vector& b, const uint8_t* nulls, Arena& arena) {
  const auto dividends = widened(a, arena);
  const auto divisors = widened(b, arena);
  if (!dividends || !divisors) return std::nullopt;
  auto* quotients = arena.filled<__int128>(a.size, 0);
  auto* scales = arena.filled<uint8_t>(a.size, 0);
  for (uint32_t row = 0; row < a.size; ++row) {
    if (nulls != nullptr && nulls[row] != 0) continue;
    const Operand dividend(*dividends, row);
    const Operand divisor(*divisors, row);
    const int scale = quotient_scale(dividend, divisor);
    if (divisor.magnitude == 0 || scale > kMaxWideScale) return std::nullopt;
    const auto quotient = quotient_of(dividend, divisor, scale - dividend.scale + divisor.scale);
    if (!quotient) return std::nullopt;
    quotients[row] = static_cast<__int128>(dividend.negative != divisor.negative ? -*quotient : *quotient);
    scales[row] = scale;
  }
  Vector result = wide_vector(quotients, a.size, 0, scales);
  result.nulls = nulls;
  return result;
}

}  // namespace colonnade::exec
