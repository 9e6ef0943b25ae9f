#pragma once

#include <string_view>

#include "pg/server.h"

namespace colonnade::exec {

// Whether the function is a LIKE that raises no error with this pattern, whatever the text.
bool is_safe_like(Oid function, std::string_view pattern, Oid collation);

}  // namespace colonnade::exec
