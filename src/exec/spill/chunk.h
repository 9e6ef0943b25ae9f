// A chunk is a batch as bytes, for another process or for later.
//
// Layout: [ChunkHeader], then for each column [ColumnHeader][nulls][opaque][display scales][words], where a column
// of bytes has lengths for words, followed by the bytes. Words are stored as narrow offsets from their minimum.
#pragma once

#include <span>

#include "vector/batch.h"

namespace colonnade::exec {

// A column of size 0 is left out, and must not be read.
void write_chunk(std::span<const Vector> columns, uint32_t rows, GrowingArray<char>& out, Arena& scratch);
// The batch points into `chunk`, which must be followed by slack.
Batch& read_chunk(std::string_view chunk, ReadyBatch& batch, Arena& arena);

}  // namespace colonnade::exec
