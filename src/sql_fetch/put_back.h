// Gives a cursor back the row that did not fit into a reply. Server-style.
//
// A row's size is known only once the executor has produced it, and most cursors cannot step back. So the row is kept
// here, and an executor hook delivers it first when the cursor next runs, whoever runs it.
#pragma once

#include "pg/server.h"

extern "C" {
#include "utils/portal.h"
}

namespace colonnade::sql_fetch {

// For a row that the cursor's receiver refuses. If the cursor's rows are stored, the store must be able
// to step back, and the row must not be its first.
void put_back(Portal cursor, TupleTableSlot* row);

void install_put_back();

}  // namespace colonnade::sql_fetch
