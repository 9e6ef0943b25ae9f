#pragma once

#include "pg/server.h"

namespace colonnade::admin {

// Raises an error unless a compact index is in order, and has just the entries for the rows that a new snapshot
// sees. `block` is kept at the leaf that is being read. Server-style.
void check_compact_index(Relation table, Relation index, BlockNumber& block);

}  // namespace colonnade::admin
