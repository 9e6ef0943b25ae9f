// Numerics as scaled words.
#pragma once

#include <array>
#include <optional>

#include "vector/vector.h"

namespace colonnade {

inline constexpr int kMaxScale = 18;
inline constexpr int kMaxWideScale = 100;

inline constexpr auto kPowersOfTen = [] {
  std::array<int64_t, kMaxScale + 1> powers{1};
  for (int exponent = 1; exponent <= kMaxScale; ++exponent) powers[exponent] = 10 * powers[exponent - 1];
  return powers;
}();

inline constexpr auto kWidePowersOfTen = [] {
  std::array<__int128, 39> powers{1};
  for (size_t exponent = 1; exponent < powers.size(); ++exponent) powers[exponent] = 10 * powers[exponent - 1];
  return powers;
}();

// Numerics in any form, as scaled words if all of them fit, and otherwise as they are.
Vector scaled_if_possible(const Vector& numerics, Arena& arena);
// The same values at a scale that is no less than theirs. Empty if one doesn't fit.
std::optional<Vector> rescale(const Vector& scaled, int scale, Arena& arena);
// Brings two vectors to one scale. False, with both unchanged, unless both are scaled and fit.
bool align_scales(Vector& a, Vector& b, Arena& arena);
// Makes a scaled vector of words that are each at a scale of their own, or bytes if no one scale holds them all.
Vector from_mixed_scales(const int64_t* words, const uint8_t* scales, const uint8_t* nulls, uint32_t size,
                         Arena& arena);

// A scaled row's word at its own display scale.
inline int64_t displayed_word(const Vector& scaled, size_t row) {
  const int hidden = scaled.scale - scaled.display_scale(row);
  return hidden == 0 ? scaled.words[row] : scaled.words[row] / kPowersOfTen[hidden];
}

// Wide numerics as scaled words if all of them fit, and else as bytes. Any other vector stays as it is.
Vector narrowed(const Vector& vector, Arena& arena);
// Integers or numerics in the form kWide. Empty if one is not finite, or doesn't fit.
std::optional<Vector> widened(const Vector& numbers, Arena& arena);
inline Vector wide_vector(const __int128* words, uint32_t size, int scale, const uint8_t* display_scales) {
  return {.size = size,
          .form = Form::kWide,
          .scale = static_cast<uint8_t>(scale),
          .words = reinterpret_cast<const int64_t*>(words),
          .display_scales = display_scales};
}

// The same for equal numerics, whatever their form and scale.
uint64_t numeric_fingerprint(const Vector& numerics, size_t row);

std::string_view numeric_bytes(__int128 value, int scale, Arena& arena);
std::string_view numeric_bytes(const Vector& scaled, size_t row, Arena& arena);
// Any vector of a type that is not passed by value, in the form kBytes.
Vector as_bytes(const Vector& vector, Arena& arena);

}  // namespace colonnade
