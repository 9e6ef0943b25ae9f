#pragma once

#include "interchange/data/array_buffer.h"
#include "interchange/export/encoding.h"

namespace colonnade::interchange {

// False if the value has no place in the encoding, which leaves the buffer unusable. Server-style.
bool append_datum(const Encoding& encoding, NullableDatum datum, ArrayBuffer& out);

}  // namespace colonnade::interchange
