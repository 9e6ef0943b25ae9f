#pragma once

#include <cstdint>

#include "pg/server.h"

namespace colonnade {

// How vectors hold the values of a type.
enum class PhysicalType : uint8_t {
  kWord,     // Any other by-value type, sign-extended.
  kFloat,    // float4 and float8, both as the bits of a double.
  kNumeric,  // Scaled words where the values fit, else bytes.
  kBytes,    // Any other type, without a length header.
};

struct ValueType {
  PhysicalType physical = PhysicalType::kWord;
  int16_t length = sizeof(int64_t);  // As pg_type.typlen.

  static ValueType of(Oid type);

  bool by_value() const { return physical == PhysicalType::kWord || physical == PhysicalType::kFloat; }
  bool is_float4() const { return physical == PhysicalType::kFloat && length == sizeof(float); }
  bool operator==(const ValueType&) const = default;
};

inline constexpr ValueType kBigintType{PhysicalType::kWord, sizeof(int64_t)};
inline constexpr ValueType kDoubleType{PhysicalType::kFloat, sizeof(double)};
inline constexpr ValueType kNumericType{PhysicalType::kNumeric, -1};
inline constexpr ValueType kByteaType{PhysicalType::kBytes, -1};

}  // namespace colonnade
