// The header of the row that a BEFORE trigger returns, such as OLD, for a policy that reads system columns.
//
// The executor gives heap's slot the whole tuple, and any other slot only its values. So the trigger's function is
// called through one that tells the slot the header. Server-style.
#pragma once

#include "pg/server.h"

extern "C" {
#include "nodes/execnodes.h"
}

namespace colonnade::access {

// For watch_plan(). True for a node that writes rows under such a policy.
bool watch_trigger_results(PlanState* node);

}  // namespace colonnade::access
