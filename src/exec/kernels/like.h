#pragma once

#include <string>
#include <string_view>

#include "pg/server.h"
#include "vector/vector.h"

namespace colonnade::exec {

// Flags the rows that may have a literal.
const uint8_t* flag_candidates(const Vector& texts, std::string_view literal, Arena& arena);

// A long run of bytes that every match must have. It may be empty. If case is ignored, it has only letters that no
// character beyond ASCII turns into.
std::string required_literal_of_like(std::string_view pattern, bool ignores_case);

// Whether the function is a LIKE that raises no error with this pattern, whatever the text.
bool is_safe_like(Oid function, std::string_view pattern, Oid collation);

}  // namespace colonnade::exec
