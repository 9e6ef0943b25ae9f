#pragma once

#include <cstdint>

#include "codec/bytes.h"
#include "codec/write/vector_values.h"

namespace colonnade::codec {

// Appends the sums of a column of words or numerics, and returns SegmentHeader::sum_bytes. That of a vector whose
// numerics have several scales, or are irregular, means nothing.
uint8_t write_sums(const Column& column, VectorValues& scratch, ByteBuffer& out);

}  // namespace colonnade::codec
