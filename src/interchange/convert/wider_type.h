#pragma once

#include <optional>

#include "interchange/convert/sql_type.h"

namespace colonnade::interchange {

// A type into which the values of both load unchanged. Nothing where there is none, or the choice would give some of
// them a meaning, as a zone does. Server-style.
std::optional<SqlType> wider_type(SqlType a, SqlType b);

}  // namespace colonnade::interchange
