// A Gather tells its workers how many rows a LIMIT above it needs, but only when it first runs. If it is run again
// under a greater limit, they stop too early and rows are lost. A colonnade table's plan may be parallel where heap's
// is not, so this can't be left to the server.
#pragma once

#include "pg/server.h"

extern "C" {
#include "nodes/execnodes.h"
}

namespace colonnade::pg {

// For a plan that has just been started. Server-style.
void keep_changing_limits_from_workers(PlanState* plan);

}  // namespace colonnade::pg
