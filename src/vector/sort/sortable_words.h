#pragma once

#include <bit>

#include "vector/keys/ordering.h"

namespace colonnade {

inline bool has_sortable_words(const Vector& values, const Ordering& ordering) {
  return ordering.is_float() || (ordering.follows_words() && values.has_words());
}

// For such values: a word that sorts as the row does, ascending.
inline uint64_t sortable_word(const Vector& values, const Ordering& ordering, uint32_t row) {
  constexpr uint64_t kSignBit = uint64_t{1} << 63;
  if (!ordering.is_float()) return values.words[row] ^ kSignBit;
  return sortable_bits(std::bit_cast<int64_t>(values.reals()[row] + 0.0)) ^ kSignBit;  // Makes -0 tie with 0.
}

}  // namespace colonnade
