// Lets a coordinator fill a new table on a node with rows that every snapshot sees, as COPY FREEZE would. Server-style.
//
// A transaction at REPEATABLE READ keeps one snapshot of a node. A partition that moves there later would otherwise
// look empty to it.
#pragma once

#include "pg/server.h"

namespace colonnade::pg {

// Whether colonnade.freeze_loads is on, and a rollback would take the whole table with it.
bool loads_frozen(Relation table);

void install_frozen_loads();

}  // namespace colonnade::pg
