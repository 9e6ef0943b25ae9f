// The names of a file's columns, as identifiers. All of it allocates in the current context. Server-style.
#pragma once

#include <span>

#include "interchange/data/field.h"

namespace colonnade::interchange {

// Each is cut to the server's limit, or made from its position if it is empty. Bytes that the server's encoding has no
// character for appear as \xNN.
std::span<const char*> column_names(std::span<const Field> fields);

// Adds _1, _2 and so on to a name that an earlier one has. The others keep their addresses.
std::span<const char*> distinct_names(std::span<const char* const> names);
// The same, and to one that a system column has, so that a table can have them all.
std::span<const char*> table_column_names(std::span<const char* const> names);

}  // namespace colonnade::interchange
