// Which columns an update can't change without new index entries. Server-style.
//
// PostgreSQL counts those of a rollup, since an index with INCLUDE can't say that it only summarizes.
#pragma once

#include "pg/server.h"

namespace colonnade::access {

// Both are copies, offset by FirstLowInvalidHeapAttributeNumber.
Bitmapset* columns_in_entries(Relation table);
// Those, and the columns of rollups' expressions, which must be tried on a new value.
Bitmapset* indexed_columns(Relation table);

bool has_columns_in_entries(Relation table);

}  // namespace colonnade::access
