// Keeps a scan of a moved partition from seeing what its own statement, or a later one, writes. Server-style.
//
// postgres_fdw declares a cursor when the first row is wanted, and again for each rescan, and the cursor sees all that
// the transaction has written on the node by then. So `INSERT INTO t SELECT ... FROM t` would copy its own rows.
//
// Each scan's query therefore ends in a comment with the coordinator's command id. While any scan is open, a command
// announces its id before it first writes, and the node notes its own at that moment. A cursor gets the one that was
// noted for the first command that it must not see. To a server without this library, neither means anything.
#pragma once

#include "pg/server.h"

extern "C" {
#include "nodes/execnodes.h"
}

namespace colonnade::nodes {

// On the coordinator.
void begin_scan_as_of_command(ForeignScanState* node, int flags);
void announce_write(EState* estate, ResultRelInfo* target);

// On the node.
void install_command_order();

}  // namespace colonnade::nodes
