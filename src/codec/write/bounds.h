// The least and the greatest of a vector's values, as its descriptor keeps them.
#pragma once

#include <cstdint>
#include <span>

#include "codec/kernels.h"
#include "codec/write/vector_values.h"

namespace colonnade::codec {

// Of the words.
kernels::Range word_bounds(const VectorValues& values);
// Of the strings' byte_prefix().
kernels::Range string_bounds(const VectorValues& values);
// The same where the words are codes, given each entry's prefix.
kernels::Range coded_bounds(const VectorValues& values, std::span<const uint64_t> prefixes);

}  // namespace colonnade::codec
