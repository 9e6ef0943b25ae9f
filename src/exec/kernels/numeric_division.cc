#include "exec/kernels/numeric_division.h"

#include <bit>

#include "vector/scaled.h"

namespace colonnade::exec {
namespace {

constexpr int kDecimalsPerDigit = 4;  // PostgreSQL's digits are of base 10,000.
constexpr int kSignificantDecimals = 16;

struct Operand {
  uint64_t magnitude;
  bool negative;
  int scale;
  // The first digit that is not 0 is worth 10,000^weight.
  int weight = 0;
  uint64_t first_digit = 0;

  Operand(const Vector& numbers, uint32_t row) : scale(numbers.display_scale(row)) {
    const int64_t word = displayed_word(numbers, row);
    negative = word < 0;
    magnitude = negative ? -static_cast<uint64_t>(word) : word;
    if (magnitude == 0) return;
    int exponent = std::bit_width(magnitude) * 1233 >> 12;  // log10(2) is a little over 1233 / 2^12.
    if (magnitude < kWidePowersOfTen[exponent]) --exponent;
    weight = (exponent - scale) >> 2;
    const int dropped = weight * kDecimalsPerDigit + scale;
    first_digit = dropped >= 0 ? magnitude / kPowersOfTen[dropped] : magnitude * kPowersOfTen[-dropped];
  }
};

// PostgreSQL shows at least 16 significant decimals, by a guess from the first digits, and no fewer after the point
// than either operand has.
int quotient_scale(const Operand& a, const Operand& b) {
  const int weight = a.weight - b.weight - (a.first_digit <= b.first_digit ? 1 : 0);
  return std::max({kSignificantDecimals - weight * kDecimalsPerDigit, a.scale, b.scale});
}

}  // namespace

std::optional<Vector> divide_numerics(const Vector& a, const Vector& b, const uint8_t* nulls, Arena& arena) {
  if (!a.has_words() || !b.has_words()) return std::nullopt;
  auto* quotients = arena.filled<__int128>(a.size, 0);
  auto* scales = arena.filled<uint8_t>(a.size, 0);
  bool are_words = true;
  for (uint32_t row = 0; row < a.size; ++row) {
    if (nulls != nullptr && nulls[row] != 0) continue;
    const Operand dividend(a, row);
    const Operand divisor(b, row);
    const int scale = quotient_scale(dividend, divisor);
    const size_t shift = scale - dividend.scale + divisor.scale;
    __int128 shifted = 0;
    if (divisor.magnitude == 0 || shift >= kWidePowersOfTen.size() ||
        __builtin_mul_overflow(kWidePowersOfTen[shift], dividend.magnitude, &shifted)) {
      return std::nullopt;
    }
    const auto quotient =
        static_cast<__int128>((static_cast<unsigned __int128>(shifted) + divisor.magnitude / 2) / divisor.magnitude);
    quotients[row] = dividend.negative != divisor.negative ? -quotient : quotient;
    scales[row] = scale;
    are_words = are_words && quotient <= INT64_MAX && scale <= kMaxScale;
  }
  if (are_words) {
    auto* words = arena.array<int64_t>(a.size);
    std::copy_n(quotients, a.size, words);
    return from_mixed_scales(words, scales, nulls, a.size, arena);
  }
  auto* bytes = arena.array<std::string_view>(a.size);
  for (uint32_t row = 0; row < a.size; ++row) bytes[row] = numeric_bytes(quotients[row], scales[row], arena);
  return Vector{.size = a.size, .form = Form::kBytes, .bytes = bytes, .nulls = nulls};
}

}  // namespace colonnade::exec
