#pragma once

#include "interchange/data/array.h"
#include "interchange/data/field.h"

namespace colonnade::interchange {

// Any value as JSON, in the server's encoding. Structs and maps are objects, and scalars appear as to_json() shows
// them. Server-style.
char* json_text(const Field& field, Cell value);

}  // namespace colonnade::interchange
