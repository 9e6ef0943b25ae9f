// Puts a compact index in the place of a B-tree, or the other way round. Server-style.
#pragma once

#include "pg/server.h"

namespace colonnade::compact_index {

inline constexpr const char* kOnlyDefaultOrder =
    "Only the default operator classes of the built-in types can be compact.";
// The server gives a type such as citext the class of text, for want of its own.
bool has_default_order(Relation index);

// Why it must stay of the kind that it is, or null.
const char* reason_to_keep(Relation index);

// With the indexes of its partitions. It keeps its name, its constraint and whatever rests on that. The caller has
// the exclusive lock on all their tables.
void convert_index(Oid index);

}  // namespace colonnade::compact_index
