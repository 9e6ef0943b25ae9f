#pragma once

#include "interchange/data/array_buffer.h"
#include "interchange/export/type_mapping.h"

namespace colonnade::interchange {

// False if the value has no place in the mapping, which leaves the buffer unusable. Server-style.
bool append_datum(const TypeMapping& mapping, NullableDatum datum, ArrayBuffer& out);

// Text that reads back the same whatever the settings are, then or now. Ordinary C++.
const char* portable_text(FmgrInfo* output, Datum datum);

}  // namespace colonnade::interchange
