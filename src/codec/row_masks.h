// What the encodings do with whole masks.
#pragma once

#include <bit>
#include <cstdint>

#include "codec/kernels.h"
#include "codec/value.h"

namespace colonnade::codec {

// Clears the bits from `rows` on.
inline void trim(RowMask& mask, uint32_t rows) {
  for (uint32_t word = rows / 64; word < RowMask::kWords; ++word) {
    mask.words[word] &= word == rows / 64 ? (uint64_t{1} << rows % 64) - 1 : 0;
  }
}

inline void unite(RowMask& mask, const RowMask& other) {
  for (uint32_t word = 0; word < RowMask::kWords; ++word) mask.words[word] |= other.words[word];
}

inline void intersect(RowMask& mask, const RowMask& other) {
  for (uint32_t word = 0; word < RowMask::kWords; ++word) mask.words[word] &= other.words[word];
}

inline uint32_t count_rows(const RowMask& mask) { return kernels::count_set(mask); }

// In ascending order.
template <class Visit>
void for_each_row(const RowMask& mask, Visit visit) {
  for (uint32_t word = 0; word < RowMask::kWords; ++word) {
    for (uint64_t bits = mask.words[word]; bits != 0; bits &= bits - 1) visit(64 * word + std::countr_zero(bits));
  }
}

}  // namespace colonnade::codec
