#pragma once

#include "pg/server.h"

namespace colonnade::access {

// Sets the visibility map's bits for the blocks whose rows are all frozen and have no dead index entries.
void mark_all_visible(Relation table);

}  // namespace colonnade::access
