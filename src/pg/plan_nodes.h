// The nodes of a running plan, with those that the server's own walk misses. Server-style.
#pragma once

#include "pg/server.h"

extern "C" {
#include "nodes/execnodes.h"
#include "nodes/nodeFuncs.h"
}

namespace colonnade::pg {

inline bool writes_rows(const PlannedStmt& plan) { return plan.commandType != CMD_SELECT || plan.hasModifyingCTE; }

// Calls `visit(PlanState*)` for the children of a node but for its subqueries.
template <class Visit>
void for_each_input(PlanState* node, Visit visit) {
  // The server's walk has the subqueries in the order of their lists: one before the inputs, and one after.
  int subqueries_passed = 0;
  auto take = [&](PlanState* child) {
    const int first_count = list_length(node->initPlan);
    const int later = subqueries_passed - first_count;
    if (later < 0 ||
        (later < list_length(node->subPlan) && list_nth_node(SubPlanState, node->subPlan, later)->planstate == child)) {
      ++subqueries_passed;
    } else {
      visit(child);
    }
    return false;
  };
  const auto step = [](PlanState* child, void* context) { return (*static_cast<decltype(take)*>(context))(child); };
  planstate_tree_walker_impl(node, step, &take);
}

using NodeVisit = bool (*)(PlanState* node);

// A scan of a recursive query's work table takes up the subqueries of its select list only when it first runs. And the
// nodes that recheck a changed row are made while the plan runs, with no hook to tell of them.
// This visits all that exist by now, and says whether `visit` was true for any.
bool visit_all_nodes(PlanState* top, NodeVisit visit);

}  // namespace colonnade::pg
