#include "planner/vector/substitution.h"

#include <algorithm>

extern "C" {
#include "nodes/makefuncs.h"
}

namespace colonnade::planner {
namespace {

// What the nodes above do with a Sort.
struct Uses {
  bool own_sort = false;     // They bound it, or go back to a marked row.
  Plan* consumer = nullptr;  // May want only the first rows with each key.
};

bool keeps_columns(const Plan& plan) {
  return std::ranges::all_of(items<TargetEntry>(plan.targetlist), [](TargetEntry* entry) {
    return IsA(entry->expr, Var) && castNode(Var, entry->expr)->varattno == entry->resno;
  });
}

// Children are numbered from 0, the outer one.
Uses uses_of_child(Plan* plan, Uses own, int child) {
  switch (nodeTag(plan)) {
    case T_Limit: return {.own_sort = castNode(Limit, plan)->limitCount != nullptr};
    case T_MergeJoin: return {.own_sort = child == 1};
    case T_WindowAgg:
    case T_Unique: return {.consumer = plan};
    case T_GatherMerge: return {own.own_sort, keeps_columns(*plan) ? own.consumer : nullptr};
    case T_Append:
    case T_MergeAppend:
    case T_Gather:
    case T_Result:
    case T_SubqueryScan: return {own.own_sort};
    default: return {};
  }
}

Plan* substitute_for(Plan* plan, const Uses& uses) {
  if (IsA(plan, Sort) && !uses.own_sort) return substitute_for_sort(*castNode(Sort, plan), uses.consumer);
  return IsA(plan, Agg) ? substitute_for_distinct(*castNode(Agg, plan)) : nullptr;
}

// Returns whether the plan has a vector node.
bool substitute(Plan*& plan, Uses uses) {
  if (plan == nullptr) return false;
  check_stack_depth();
  bool has_vectors = is_vector_plan(plan);
  const auto visit = [&](Plan*& child, int number) {
    has_vectors = substitute(child, uses_of_child(plan, uses, number)) || has_vectors;
  };
  visit(IsA(plan, SubqueryScan) ? castNode(SubqueryScan, plan)->subplan : plan->lefttree, 0);
  visit(plan->righttree, 1);
  int number = 0;
  for (Plan*& child : changeable_items<Plan>(exec::listed_children(*plan))) visit(child, number++);
  if (Plan* replacement = has_vectors ? substitute_for(plan, uses) : nullptr) plan = replacement;
  return has_vectors;
}

}  // namespace

void substitute_vector_nodes(PlannedStmt& statement) {
  substitute(statement.planTree, {});
  for (Plan*& subplan : changeable_items<Plan>(statement.subplans)) substitute(subplan, {});
}

// Its child is its outer plan, through which EXPLAIN finds the names of the scan tuple's columns.
Plan* make_substitute(const NodeKind& kind, const Plan& original, List* details) {
  CustomScan* custom = makeNode(CustomScan);
  custom->methods = &kind;
  custom->custom_private = details;
  List* columns = NIL;
  for (TargetEntry* entry : items<TargetEntry>(original.lefttree->targetlist)) {
    columns = lappend(columns, makeVarFromTargetEntry(OUTER_VAR, entry));
  }
  if (!can_be_scanned(columns)) return nullptr;
  extend_scan_tuple(*custom, columns);

  Plan& plan = custom->scan.plan = original;
  plan.type = T_CustomScan;
  plan.targetlist = static_cast<List*>(copyObjectImpl(original.targetlist));
  for (const TargetEntry* entry : items<TargetEntry>(plan.targetlist)) {
    if (IsA(entry->expr, Var)) {
      castNode(Var, entry->expr)->varno = INDEX_VAR;
    } else if (!IsA(entry->expr, Const)) {
      return nullptr;
    }
  }
  return &plan;
}

}  // namespace colonnade::planner
