// What the table's pages are used for.
#pragma once

#include "storage/tree_shape.h"

namespace colonnade::storage {

// A node of either tree, or the pages of a directory entry.
struct Occupant {
  Extent extent;
  const Tree* tree;  // Null for an entry.
  NodePlace node;    // For an entry, only `row`.
  bool movable;
};

// All that was linked when the call began, but for the roots.
pg::Array<Occupant> list_occupants(Relation table);

}  // namespace colonnade::storage
