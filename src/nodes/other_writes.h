// An UPDATE or DELETE that the node runs whole sees all that the transaction has written there, even the rows that it
// must not. So it goes row by row if anything else may write while its statement runs. Server-style.
#pragma once

#include "pg/server.h"

extern "C" {
#include "nodes/pathnodes.h"
#include "nodes/plannodes.h"
}

namespace colonnade::nodes {

// Whether a CTE, a trigger or a function could write to a node before `plan` has finished.
bool has_other_writes(PlannerInfo* root, const ModifyTable* plan);

}  // namespace colonnade::nodes
