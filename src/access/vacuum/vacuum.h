// Plain VACUUM. It reads the directory and the delta tree whole, and of the row groups only those that it rewrites.
#pragma once

#include "pg/server.h"

extern "C" {
#include "commands/vacuum.h"
}

namespace colonnade::access {

// The access method's callback.
void relation_vacuum(Relation table, VacuumParams* params, BufferAccessStrategy strategy);

// A VACUUM inside the caller's transaction, which also encodes every frozen row afresh. Returns their number. No
// rollback undoes it, so the caller vouches for the table's columns and, if they are to be cleaned, its index files.
uint64 compact_table(Relation table, bool cleans_indexes);

}  // namespace colonnade::access
