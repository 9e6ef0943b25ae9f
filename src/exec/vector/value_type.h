#pragma once

#include <cstdint>

#include "pg/server.h"

namespace colonnade::exec {

// How vectors hold the values of a type.
enum class Holding : uint8_t {
  kWord,     // Any other by-value type, sign-extended.
  kFloat,    // float4 and float8, both as the bits of a double.
  kNumeric,  // Scaled words where the values fit, else bytes.
  kBytes,    // Any other type, without a length header.
};

struct ValueType {
  Holding holding = Holding::kWord;
  int16_t length = sizeof(int64_t);  // As pg_type.typlen.

  static ValueType of(Oid type);

  bool by_value() const { return holding == Holding::kWord || holding == Holding::kFloat; }
  bool is_float4() const { return holding == Holding::kFloat && length == sizeof(float); }
  bool operator==(const ValueType&) const = default;
};

inline constexpr ValueType kBigintType{Holding::kWord, sizeof(int64_t)};
inline constexpr ValueType kDoubleType{Holding::kFloat, sizeof(double)};
inline constexpr ValueType kNumericType{Holding::kNumeric, -1};
inline constexpr ValueType kByteaType{Holding::kBytes, -1};

}  // namespace colonnade::exec
