// From a segment to a Vector. Ordinary C++.
#pragma once

#include "codec/column_reader.h"
#include "vector/vector.h"

namespace colonnade::storage {

// Some rows of a stored vector, none of them twice. Bytes last as ColumnReader::decode_bytes() says, or as the arena
// does where rows are picked. Words are as stored: the caller knows whether they are floats, scaled numerics or codes.
Vector decode_vector(codec::ColumnReader& reader, uint32_t vector, Rows rows, bool as_words, Arena& arena);

// Marks the rows that are NULL or opaque.
Vector with_flags(Vector result, codec::ColumnReader& reader, uint32_t vector, Rows rows, Arena& arena);

}  // namespace colonnade::storage
