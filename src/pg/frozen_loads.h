// Lets a coordinator fill a new table on a node with rows that every snapshot sees, as COPY FREEZE would. Server-style.
//
// postgres_fdw keeps one snapshot of a node for a whole transaction. To one that is older than a moved or rewritten
// partition, it would otherwise look empty.
#pragma once

#include "pg/server.h"

namespace colonnade::pg {

// Whether colonnade.freeze_loads is on, and a rollback would take the whole table with it.
bool loads_frozen(Relation table);

void install_frozen_loads();

}  // namespace colonnade::pg
