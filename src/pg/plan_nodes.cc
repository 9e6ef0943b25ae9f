#include "pg/plan_nodes.h"

namespace colonnade::pg {
namespace {

const EPQState* recheck_of(PlanState* node) {
  if (IsA(node, LockRowsState)) return &castNode(LockRowsState, node)->lr_epqstate;
  return IsA(node, ModifyTableState) ? &castNode(ModifyTableState, node)->mt_epqstate : nullptr;
}

bool visit_tree(PlanState* node, NodeVisit visit) {
  bool was_true = visit(node);
  if (const EPQState* recheck = recheck_of(node); recheck != nullptr && recheck->recheckplanstate != nullptr)
    was_true |= visit_all_nodes(recheck->recheckplanstate, visit);
  for_each_input(node, [&](PlanState* input) { was_true |= visit_tree(input, visit); });
  return was_true;
}

}  // namespace

bool visit_all_nodes(PlanState* top, NodeVisit visit) {
  bool was_true = visit_tree(top, visit);
  foreach_ptr(PlanState, subquery, top->state->es_subplanstates) {
    if (subquery != nullptr) was_true |= visit_tree(subquery, visit);
  }
  return was_true;
}

}  // namespace colonnade::pg
