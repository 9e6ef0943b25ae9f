// Any value as JSON, in the server's encoding. Structs and maps are objects, a tuple is an array, and scalars appear as
// to_json() shows them. Server-style.
#pragma once

#include <string_view>

#include "interchange/data/array.h"
#include "interchange/data/field.h"
#include "pg/server.h"

extern "C" {
#include "lib/stringinfo.h"
}

namespace colonnade::interchange {

// With `unique_keys`, a map that repeats a key is an error, since jsonb would keep only the last value.
char* json_text(const Field& field, Cell value, bool unique_keys);

void append_json(StringInfo out, const Field& field, Cell value);
void append_json_string(StringInfo out, std::string_view utf8);

}  // namespace colonnade::interchange
