#pragma once

#include <cstdint>
#include <span>

#include "codec/numeric.h"

namespace colonnade::codec {

// Adds up how far each of a vector's words is above `least`. In halves, which can't overflow, so that the loop has no
// carries and is vectorized.
inline Int128 sum_above(std::span<const int64_t> words, int64_t least) {
  uint64_t low = 0;
  uint64_t high = 0;
  for (const uint64_t word : words) {
    low += (word - least) & UINT32_MAX;
    high += (word - least) >> 32;
  }
  return (Int128{high} << 32) + low;
}

}  // namespace colonnade::codec
