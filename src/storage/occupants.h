// What the table's pages are used for.
#pragma once

#include "storage/directory.h"
#include "storage/tree_shape.h"

namespace colonnade::storage {

// A node of either tree, or the pages of a directory entry.
struct Occupant {
  Extent extent;
  const Tree* tree;  // Null for an entry.
  NodePlace node;    // For an entry, only `row`.
  bool movable;
  bool is_base = false;  // Of the entry's patch.
};

// Of a patch.
Extent base_extent(Relation table, const GroupShape& patch);

// All that was linked when the call began, but for the roots.
pg::Array<Occupant> list_occupants(Relation table);

}  // namespace colonnade::storage
