#pragma once

#include <string_view>

#include "pg/server.h"
#include "vector/vector.h"

namespace colonnade::exec {

// Flags the rows that may have a literal.
const uint8_t* flag_candidates(const Vector& texts, std::string_view literal, Arena& arena);

// Whether the function is a LIKE that raises no error with this pattern, whatever the text.
bool is_safe_like(Oid function, std::string_view pattern, Oid collation);

}  // namespace colonnade::exec
