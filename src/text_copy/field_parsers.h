// The plain spellings of the common types, read a column at a time. Each gives what the type's input function would.
#pragma once

#include "text_copy/line_splitter.h"
#include "vector/vector.h"

namespace colonnade::text_copy {

// Empty if one of the values is spelled otherwise, or is wrong. Server-style.
using FieldParser = std::optional<Vector> (*)(const Fields& fields, uint32_t rows, int32 modifier, Arena& arena);

// Null for another type.
FieldParser parser_for(Oid type);

}  // namespace colonnade::text_copy
