#pragma once

#include <cstdint>

#include "codec/integer/stream.h"
#include "codec/region.h"
#include "codec/segment_format.h"

namespace colonnade::codec {

class Encoding;

// A vector whose descriptor has been read and checked.
struct StoredVector {
  VectorDescriptor descriptor;
  const Encoding* encoding = nullptr;
  uint32_t rows = 0;
  Region data;                 // From its null mask to the end of the segment.
  uint32_t stream_offset = 0;  // Within `data`.

  IntegerStream integers() const { return {descriptor.stream, data.from(stream_offset), rows}; }
  Region payload() const { return data.from(stream_offset + descriptor.stream.bytes); }
  Region opaque_mask() const { return data.from(stream_offset - mask_bytes(rows)); }
  kernels::Range bounds() const { return {descriptor.min, descriptor.max}; }
};

}  // namespace colonnade::codec
