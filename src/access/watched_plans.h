// Prepares the nodes that a plan makes while it runs, to recheck a changed row. No hook tells of them. Server-style.
#pragma once

#include "pg/plan_nodes.h"

namespace colonnade::access {

// Visits the nodes of a plan that has just been started. If `prepare` is true for any, it sees the rechecks too.
void watch_plan(PlanState* top, pg::NodeVisit prepare);
// For a scan that is running, has its memory here, and may be part of a recheck.
void prepare_recheck(MemoryContext of_scan);

}  // namespace colonnade::access
