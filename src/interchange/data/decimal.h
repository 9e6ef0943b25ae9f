// Decimals of up to 256 bits, to and from text.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "interchange/data/array.h"

namespace colonnade::interchange {

inline constexpr int kMaxDecimal128Digits = 38;
inline constexpr int kMaxDecimal256Digits = 76;
inline constexpr int kMaxInt128Digits = 39;

// Two's complement, low limb first. A narrower decimal is a prefix of it.
using WideInteger = std::array<uint64_t, 4>;
// Ends in a zero byte.
using DecimalText = std::array<char, 96>;

struct DecimalDigits {
  int precision;
  int scale;
};

// What the type modifier of numeric(precision, scale) says. After a bias of four, it has the precision in its high
// half, and the signed scale in its low eleven bits.
inline std::optional<DecimalDigits> declared_digits(int32_t typmod) {
  if (typmod < 4) return std::nullopt;
  return DecimalDigits{.precision = (typmod - 4) >> 16, .scale = (typmod - 4) << 21 >> 21};
}

// The unscaled value, if it fits.
inline std::optional<int64_t> decimal_word(std::string_view bytes) {
  if (bytes.size() == sizeof(int32_t)) return load<int32_t>(bytes.data());
  const auto word = load<int64_t>(bytes.data());
  for (size_t limb = 1; limb < bytes.size() / sizeof(word); ++limb) {
    if (load<int64_t>(bytes.data(), static_cast<int64_t>(limb)) != word >> 63) return std::nullopt;
  }
  return word;
}

// As in "-12345e-2".
DecimalText decimal_text(std::string_view bytes, int scale);

// Of a little-endian integer of up to 16 bytes.
DecimalText unsigned_text(std::string_view bytes);

// The unscaled value of a number such as "-123.45", unless it has more digits than the type allows, or is no number.
std::optional<WideInteger> parse_decimal(std::string_view text, int precision, int scale);

}  // namespace colonnade::interchange
