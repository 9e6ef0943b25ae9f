// Puts a compact index in the place of a B-tree. Server-style.
#pragma once

#include "pg/server.h"

namespace colonnade::compact_index {

// Why an index that is a B-tree must stay one, or null.
const char* reason_to_keep(Relation index);

// With the indexes of its partitions. It keeps its name, its constraint and whatever rests on that. The caller has
// the exclusive lock on all their tables.
void convert_index(Oid index);

}  // namespace colonnade::compact_index
