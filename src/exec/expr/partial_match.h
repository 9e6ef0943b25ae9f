#pragma once

#include "vector/keys/key_index.h"

namespace colonnade::exec {

// Flags each of these rows of `values` that differs from some key of the index in no column where both are known. Like
// PostgreSQL's search, it may take the product of the two counts.
void flag_partial_matches(std::span<const Vector> values, Rows rows, const KeyIndex& keys,
                          std::span<Equality> equalities, uint8_t* flags, Arena& arena);

}  // namespace colonnade::exec
