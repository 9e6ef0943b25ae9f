// COPY FROM in the text and CSV formats, by the vector.
//
// PostgreSQL's CopyFrom() runs as ever, and asks for row after row. Its own reader fills the input buffer, converts the
// encoding, and reads the header, each line that straddles two buffers, and whatever else we stop at. Before it gets a
// row, the whole lines that are in the buffer are split, converted and inserted as vectors. Rows that the Destination
// leaves are handed back, so the error for a bad row is PostgreSQL's own, with its line.
#pragma once

#include <cstdint>

#include "pg/version/copy_routine.h"

namespace colonnade::text_copy {

// In place of CopyFrom(). Server-style.
uint64_t load_by_vectors(CopyFromState state);

}  // namespace colonnade::text_copy
