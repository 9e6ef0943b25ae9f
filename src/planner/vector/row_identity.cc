#include "planner/vector/row_identity.h"

#include <algorithm>

#include "exec/expr/nodes.h"

extern "C" {
#include "optimizer/cost.h"
}

namespace colonnade::planner {

void name_row_identity(PlannerInfo* root, RelOptInfo* target) {
  const auto identities = exec::items<RowIdentityVarInfo>(root->row_identity_vars);
  const auto is_system_column_of_all = [root](const RowIdentityVarInfo* identity) {
    return identity->rowidvar->varattno < 0 && bms_is_subset(root->leaf_result_relids, identity->rowidrels);
  };
  // A join by partition would look for the columns of a partition that has partitions itself, and find its stand-ins.
  if (bms_membership(root->all_baserels) != BMS_MULTIPLE || enable_partitionwise_join ||
      !std::ranges::all_of(identities, is_system_column_of_all))
    return;
  const auto name = [&](Node* node) {
    if (!IsA(node, Var) || castNode(Var, node)->varno != ROWID_VAR) return;
    Var& column = *castNode(Var, node);
    const RowIdentityVarInfo& identity = *identities[column.varattno - 1];
    column.varno = static_cast<int>(target->relid);
    column.varattno = identity.rowidvar->varattno;
    const int place = column.varattno - target->min_attr;
    target->attr_needed[place] = bms_add_member(bms_copy(target->attr_needed[place]), 0);
    target->attr_widths[place] = identity.rowidwidth;
  };
  for (const TargetEntry* entry : exec::items<TargetEntry>(root->processed_tlist)) name(exec::as_node(entry->expr));
  std::ranges::for_each(exec::items<Node>(target->reltarget->exprs), name);
}

}  // namespace colonnade::planner
