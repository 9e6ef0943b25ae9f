// Prepares the parts that a plan makes while it runs, of which no hook tells: the nodes that recheck a changed row, and
// the partitions that rows are routed to. Each comes with a slot, so new slots are the sign to look again.
// Server-style.
#pragma once

#include "pg/plan_nodes.h"

namespace colonnade::access {

// Visits the nodes of a plan that has just been started. If `prepare` is true for any, it sees the later parts too.
void watch_plan(PlanState* top, pg::NodeVisit prepare);
void prepare_new_parts_of_plans();

}  // namespace colonnade::access
