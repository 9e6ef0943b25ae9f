// Words that keep the order of values, though unequal values may get the same one. They narrow a search down, and mean
// the same in every vector of a type.
#pragma once

#include "vector/keys/ordering.h"

namespace colonnade {

inline bool has_coarse_words(std::optional<Domain> domain) {
  return domain == Domain::kInteger || domain == Domain::kFloat || domain == Domain::kNumeric ||
         domain == Domain::kBytes;
}

// Ascending. Nothing may be opaque, and the word of a NULL means nothing.
const int64_t* coarse_words(const Vector& values, Domain domain, Arena& arena);
// In the order of a sort, with NULLs at their end. Null if there are none for these values.
const int64_t* coarse_words(const Vector& values, const Ordering& ordering, bool nulls_first, Arena& arena);

// The first place from which `holds` is false. It takes no branch that depends on the words.
template <class Holds>
uint32_t end_of(const int64_t* words, uint32_t begin, uint32_t end, Holds holds) {
  if (begin == end) return begin;
  for (uint32_t size = end - begin; size > 1; size -= size / 2) begin += holds(words[begin + size / 2]) ? size / 2 : 0;
  return begin + (holds(words[begin]) ? 1 : 0);
}

}  // namespace colonnade
