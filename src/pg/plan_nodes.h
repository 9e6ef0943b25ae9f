// The nodes of a running plan, with those that the server's own walk misses. Server-style.
#pragma once

#include "pg/server.h"

extern "C" {
#include "nodes/execnodes.h"
}

namespace colonnade::pg {

inline bool writes_rows(const PlannedStmt& plan) { return plan.commandType != CMD_SELECT || plan.hasModifyingCTE; }

using NodeVisit = bool (*)(PlanState* node);

// A scan of a recursive query's work table takes up the subqueries of its select list only when it first runs. And the
// nodes that recheck a changed row are made while the plan runs, with no hook to tell of them.
// This visits all that exist by now, and says whether `visit` was true for any.
bool visit_all_nodes(PlanState* top, NodeVisit visit);

}  // namespace colonnade::pg
