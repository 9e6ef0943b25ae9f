#include "planner/vector/plan_tree.h"

#include <algorithm>

namespace colonnade::planner {

bool keeps_columns(const Plan& plan) {
  const auto is_kept = [](TargetEntry* entry) {
    return IsA(entry->expr, Var) && castNode(Var, entry->expr)->varattno == entry->resno;
  };
  return list_length(plan.targetlist) == list_length(plan.lefttree->targetlist) &&
         std::ranges::all_of(items<TargetEntry>(plan.targetlist), is_kept);
}

bool gives_batches(const Plan& plan) {
  switch (nodeTag(&plan)) {
    case T_Append:
      return std::ranges::any_of(items<Plan>(exec::listed_children(plan)),
                                 [](const Plan* child) { return gives_batches(*child); });
    case T_Gather: return gives_batches(*plan.lefttree);
    case T_Result: return plan.lefttree != nullptr && gives_batches(*plan.lefttree);
    case T_SubqueryScan: return gives_batches(*reinterpret_cast<const SubqueryScan&>(plan).subplan);
    default: return is_vector_plan(&plan);
  }
}

}  // namespace colonnade::planner
