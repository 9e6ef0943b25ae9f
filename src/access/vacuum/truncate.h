// The one step of VACUUM that takes the table's exclusive lock. A standby keeps that lock until the transaction ends,
// so this must be the transaction's last work.
#pragma once

#include "pg/server.h"

namespace colonnade::access {

// Cuts off the pages that are not given out, or all of them if no row is left. If the table is in use, and
// there is much to cut, it tries once more when VACUUM has let go of it.
void try_truncate(Relation table);

// Only the first try, just before the transaction commits, for a caller that does not know what else it will do.
void try_truncate_at_commit(Relation table);

void install_truncation();

}  // namespace colonnade::access
