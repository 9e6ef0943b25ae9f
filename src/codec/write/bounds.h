// The least and the greatest of a vector's values, as its descriptor keeps them.
#pragma once

#include <cstdint>
#include <span>

#include "codec/kernels.h"
#include "codec/write/vector_values.h"

namespace colonnade::codec {

kernels::Range word_bounds(ValueKind kind, std::span<const int64_t> words);
// Of the strings' byte_prefix().
kernels::Range string_bounds(const VectorValues& values);
// Where the words are codes, given each entry's word or prefix.
kernels::Range coded_bounds(const VectorValues& values, std::span<const int64_t> keys);

}  // namespace colonnade::codec
