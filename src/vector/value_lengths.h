#pragma once

#include <algorithm>
#include <array>
#include <cmath>

#include "vector/vector.h"

namespace colonnade {

// Its bytes, or those that its codes may stand for.
inline std::span<const std::string_view> strings_in(const Vector& vector) {
  if (vector.form == Form::kCodes) return {vector.bytes, size_t(vector.bounds.max) + 1};
  return {vector.bytes, vector.form == Form::kBytes ? vector.size : 0};
}

// In bytes, and 0 for words. The vector has no opaque values.
inline size_t longest_value(const Vector& vector) {
  if (vector.form == Form::kScaled) {
    // A header, and two bytes for each four decimals on either side of the point.
    const auto [least, greatest] = std::ranges::minmax(std::span(vector.words, vector.size));
    const double magnitude = std::max({-static_cast<double>(least), static_cast<double>(greatest), 1.0});
    return 2 + 2 * (static_cast<size_t>(std::log10(magnitude)) / 4 + 2);
  }
  // Several maxima, since each step of one must wait for the last.
  std::array<size_t, 4> longest{};
  std::span<const std::string_view> strings = strings_in(vector);
  for (; strings.size() >= longest.size(); strings = strings.subspan(longest.size())) {
    for (size_t i = 0; i < longest.size(); ++i) longest[i] = std::max(longest[i], strings[i].size());
  }
  for (const std::string_view value : strings) longest[0] = std::max(longest[0], value.size());
  return std::ranges::max(longest);
}

}  // namespace colonnade
