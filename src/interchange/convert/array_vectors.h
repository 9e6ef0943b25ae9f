// From a file's array to a vector of a column's type, without a Datum. Ordinary C++.
#pragma once

#include <cstdint>
#include <optional>

#include "interchange/convert/source_column.h"
#include "vector/vector.h"

namespace colonnade::interchange {

// Empty if the types need a cast that isn't known here, or any value is unusual: the converters then decide, and word
// the error. Strings stay in the file's buffers, with no slack after them. `nulls` is set only if there are any.
std::optional<Vector> vector_of_array(const SourceColumn& source, Form_pg_attribute attribute, int64_t first,
                                      uint32_t count, Arena& arena);

}  // namespace colonnade::interchange
