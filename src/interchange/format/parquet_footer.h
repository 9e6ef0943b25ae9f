// A look at a Parquet footer before libparquet gets it, since that recurses once for each level of the schema and
// would overflow the stack.
#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

namespace colonnade::interchange {

// The most groups around any column, the root included. Nothing if the footer is malformed.
std::optional<size_t> schema_depth(std::string_view footer);

}  // namespace colonnade::interchange
