#pragma once

#include "pg/server.h"

namespace colonnade::admin {

// Vacuums the table and encodes its rows again, in a way that is right whether the caller's transaction commits or not.
// Returns the number of rows, and closes the table. Server-style.
uint64 compact(Relation table);

}  // namespace colonnade::admin
