// What PostgreSQL's built-in comparison functions do, in the engine's terms.
#pragma once

#include <bit>
#include <cstring>
#include <optional>
#include <string_view>

#include "pg/server.h"

namespace colonnade {

enum class Domain : uint8_t {
  kInteger,   // Signed words.
  kIdentity,  // Words that can only be told apart.
  kFloat,
  kNumeric,
  kBytes,   // Bytewise.
  kText,    // By a collation.
  kPadded,  // By a collation, without trailing spaces.
};

enum class Sign : uint8_t { kEqual, kNotEqual, kLess, kLessOrEqual, kGreater, kGreaterOrEqual };

constexpr bool is_equality(Sign sign) { return sign == Sign::kEqual || sign == Sign::kNotEqual; }
// The sign that holds for the swapped operands.
Sign mirrored(Sign sign);
// Whether the sign holds between operands whose three-way comparison gave `order`.
bool holds(Sign sign, int order);

struct Comparison {
  Domain domain;
  Sign sign;

  static std::optional<Comparison> of_function(Oid function);
  static std::optional<Comparison> of_operator(Oid op);

  // The same in a domain that needs no collation, if there is one.
  std::optional<Comparison> without_collation(Oid collation) const;
};

// All false for a collation that could not be determined, so that PostgreSQL's functions get to complain.
struct Collation {
  bool deterministic = false;  // Only equal bytes are equal.
  bool bytewise = false;       // And they sort as bytes.

  static Collation of(Oid collation);
};

inline std::string_view without_padding(std::string_view text) {
  constexpr uint64_t kBlanks = 0x2020202020202020;
  for (uint64_t last = 0; text.size() >= sizeof last; text.remove_suffix(sizeof last)) {
    std::memcpy(&last, text.data() + text.size() - sizeof last, sizeof last);
    if (last != kBlanks) return {text.data(), text.size() - std::countl_zero(last ^ kBlanks) / 8};
  }
  return text.substr(0, text.find_last_not_of(' ') + 1);
}

// The name of a built-in function's C code, or nothing.
std::string_view builtin_name(Oid function);

}  // namespace colonnade
