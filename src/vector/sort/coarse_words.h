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

}  // namespace colonnade
