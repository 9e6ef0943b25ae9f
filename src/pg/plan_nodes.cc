#include "pg/plan_nodes.h"

#include "pg/demand.h"

extern "C" {
#include "nodes/nodeFuncs.h"
}

namespace colonnade::pg {
namespace {

struct Walk {
  NodeVisit visit;
  const PlanState* parent = nullptr;
  bool was_true = false;
};

const EPQState* recheck_of(PlanState* node) {
  if (IsA(node, LockRowsState)) return &castNode(LockRowsState, node)->lr_epqstate;
  return IsA(node, ModifyTableState) ? &castNode(ModifyTableState, node)->mt_epqstate : nullptr;
}

bool step(PlanState* node, void* context) {
  Walk& walk = *static_cast<Walk*>(context);
  if (walk.parent != nullptr && is_subquery(*walk.parent, *node)) return false;
  walk.was_true |= walk.visit(node);
  if (const EPQState* recheck = recheck_of(node); recheck != nullptr && recheck->recheckplanstate != nullptr)
    walk.was_true |= visit_all_nodes(recheck->recheckplanstate, walk.visit);
  Walk below{walk.visit, node};
  planstate_tree_walker_impl(node, step, &below);
  walk.was_true |= below.was_true;
  return false;
}

}  // namespace

bool visit_all_nodes(PlanState* top, NodeVisit visit) {
  Walk walk{visit};
  step(top, &walk);
  foreach_ptr(PlanState, subquery, top->state->es_subplanstates) {
    if (subquery != nullptr) step(subquery, &walk);
  }
  return walk.was_true;
}

}  // namespace colonnade::pg
