#pragma once

#include "pg/server.h"

extern "C" {
#include "nodes/plannodes.h"
}

namespace colonnade::planner {

// Lets batches pass between the vector nodes of a finished plan. A Subquery Scan or a Result that would break them into
// rows becomes a vector node, and the nodes below a Gather learn to pack them.
void link_vector_nodes(PlannedStmt& statement);

}  // namespace colonnade::planner
