// What a vector or a segment keeps of a Datum.
#pragma once

#include <bit>
#include <cstdint>
#include <string_view>

#include "pg/server.h"

extern "C" {
#include "varatt.h"
}

namespace colonnade {

// Only a value's own `length` bytes count, whatever the rest of its Datum holds.
inline int64_t word_of(Datum value, int length) {
  const int spare_bits = 64 - 8 * length;
  return static_cast<int64_t>(value << spare_bits) >> spare_bits;
}

// Of a value that is not toasted.
inline std::string_view payload_of(const varlena* value) { return {VARDATA_ANY(value), VARSIZE_ANY_EXHDR(value)}; }

// A Datum or a segment has a float4's own bits, and a vector those of a double. The processor's conversion would change
// a signalling NaN, so a NaN's bits are moved by hand.
inline int64_t widen_float(int64_t bits) {
  const auto value = std::bit_cast<float>(static_cast<int32_t>(bits));
  const int64_t nan = static_cast<int64_t>(static_cast<int32_t>(bits)) << 29 | int64_t{0x7ff} << 52;
  return value == value ? std::bit_cast<int64_t>(double{value}) : nan;
}

inline int64_t narrow_float(int64_t word) {
  const auto value = std::bit_cast<double>(word);
  const auto nan = static_cast<int32_t>((word >> 32 & 0xff800000) | (word >> 29 & 0x7fffff));
  return value == value ? std::bit_cast<int32_t>(static_cast<float>(value)) : nan;
}

}  // namespace colonnade
