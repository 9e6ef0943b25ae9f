// What a partition's values say of the columns that they were made from. Ordinary C++.
#pragma once

#include "interchange/iceberg/table_metadata.h"

namespace colonnade::interchange {

// `of_partition` has the bounds of the transform's results. Empty if nothing follows from them.
std::optional<ListedBounds> bounds_of_source(const std::string& transform, const Field& source,
                                             ListedBounds of_partition);

// The same from the one value that a manifest's entry has.
std::optional<ListedBounds> bounds_of_source(const std::string& transform, const Field& source, const Json& value);

}  // namespace colonnade::interchange
