#pragma once

#include "pg/server.h"

namespace colonnade::access {

// Sets the visibility map's bits for the blocks whose rows are all frozen and have no dead index entries.
void mark_all_visible(Relation table);

// Raises an error if the map would let an index-only scan return a row that it should not.
void check_all_visible(Relation table);

}  // namespace colonnade::access
