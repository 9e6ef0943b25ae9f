// Makes a statement see in a moved partition the rows that it would in a local one. Server-style.
//
// postgres_fdw gets two things wrong. It declares a cursor when the first row is wanted, and again for each rescan, and
// the cursor sees all that the transaction has written on the node by then. So `INSERT INTO t SELECT ... FROM t` would
// copy its own rows. And it runs at REPEATABLE READ on the node, so that a transaction at READ COMMITTED would miss
// later commits, and fail on concurrent updates.
//
// The coordinator therefore tells the node more, in ways that mean nothing to a server without this library:
//
//   SELECT ... /* coordinator's command 5, read committed 17 3 */
//   SET LOCAL coordinator.command = 5 /* , read committed */
//
// A command announces its id with SET before it first writes, and the node notes its own id at that moment. A cursor
// gets the one that was noted for the first command that it must not see.
//
// "read committed" lowers the node's isolation level. The first number after it stands for the statement's snapshot,
// and cursors with the same number share one on the node. The others are those that the node must still keep.
#pragma once

#include "pg/server.h"

extern "C" {
#include "nodes/execnodes.h"
}

namespace colonnade::nodes {

inline constexpr const char* kScanComment = " /* coordinator's command ";
inline constexpr const char* kAnnouncement = "SET LOCAL coordinator.command = ";
inline constexpr const char* kReadCommitted = ", read committed";

// On the coordinator.
void begin_scan_as_of_statement(ForeignScanState* node, int flags);
void announce_write(EState* estate, ResultRelInfo* target);

// On the node.
void install_visibility();

}  // namespace colonnade::nodes
