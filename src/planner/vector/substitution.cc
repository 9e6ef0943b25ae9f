#include "planner/vector/substitution.h"

#include <algorithm>

extern "C" {
#include "commands/explain.h"
#include "commands/explain_format.h"
#include "nodes/makefuncs.h"
}

namespace colonnade::planner {
namespace {

explain_per_node_hook_type next_explain = nullptr;

bool keeps_columns(const Plan& plan) {
  return std::ranges::all_of(items<TargetEntry>(plan.targetlist), [](TargetEntry* entry) {
    return IsA(entry->expr, Var) && castNode(Var, entry->expr)->varattno == entry->resno;
  });
}

Uses uses_of_child(Plan* plan, Uses own, const Plan* child) {
  switch (nodeTag(plan)) {
    case T_Limit: return {.bounds_sort = castNode(Limit, plan)->limitCount != nullptr};
    case T_MergeJoin: return {.marks_sort = child == plan->righttree};
    case T_WindowAgg:
    case T_Unique: return {.consumer = plan};
    case T_GatherMerge: return {own.bounds_sort, own.marks_sort, keeps_columns(*plan) ? own.consumer : nullptr};
    case T_Append:
    case T_MergeAppend:
    case T_Gather:
    case T_Result:
    case T_SubqueryScan: return {own.bounds_sort, own.marks_sort};
    default: return {};
  }
}

Substitution substitution_for(Plan& plan, const Uses& uses, const List* subplans) {
  for (const NodeKind* kind : node_kinds()) {
    if (kind->steps.substitute == nullptr) continue;
    const Substitution found = kind->steps.substitute(plan, uses, subplans);
    if (found.plan != nullptr || found.reason_against != nullptr) return found;
  }
  return {};
}

template <class Visit>
void for_each_child(Plan* plan, Visit visit) {
  check_stack_depth();
  Plan*& outer = IsA(plan, SubqueryScan) ? castNode(SubqueryScan, plan)->subplan : plan->lefttree;
  if (outer != nullptr) visit(outer);
  if (plan->righttree != nullptr) visit(plan->righttree);
  for (Plan*& child : changeable_items<Plan>(exec::listed_children(*plan))) visit(child);
}

// Returns whether the plan has a vector node.
bool substitute(Plan*& plan, Uses uses, const List* subplans) {
  bool has_vectors = is_vector_plan(plan);
  for_each_child(plan, [&](Plan*& child) {
    has_vectors = substitute(child, uses_of_child(plan, uses, child), subplans) || has_vectors;
  });
  if (Plan* replacement = has_vectors ? substitution_for(*plan, uses, subplans).plan : nullptr) plan = replacement;
  return has_vectors;
}

bool has_vector_node(Plan* plan) {
  bool found = is_vector_plan(plan);
  for_each_child(plan, [&](Plan* child) { found = found || has_vector_node(child); });
  return found;
}

// `ancestors` begin with the parent.
Uses uses_of(const Plan* plan, std::span<Plan* const> ancestors) {
  if (ancestors.empty() || IsA(ancestors[0], SubPlan)) return {};
  return uses_of_child(ancestors[0], uses_of(ancestors[0], ancestors.subspan(1)), plan);
}

void explain_node(PlanState* node, List* ancestors, const char* relationship, const char* name, ExplainState* explain) {
  if (next_explain != nullptr) next_explain(node, ancestors, relationship, name, explain);
  if ((!IsA(node, SortState) && !IsA(node, AggState)) || !has_vector_node(node->plan)) return;
  const auto [plan, reason] =
      substitution_for(*node->plan, uses_of(node->plan, items<Plan>(ancestors)), node->state->es_plannedstmt->subplans);
  if (plan != nullptr || reason != nullptr)
    ExplainPropertyText("Not Vectorized", plan != nullptr ? "the statement is a cursor, or locks rows" : reason,
                        explain);
}

}  // namespace

void substitute_vector_nodes(PlannedStmt& statement) {
  substitute(statement.planTree, {}, statement.subplans);
  for (Plan*& subplan : changeable_items<Plan>(statement.subplans)) {
    if (subplan != nullptr) substitute(subplan, {}, statement.subplans);
  }
}

void install_reasons_against() { next_explain = std::exchange(explain_per_node_hook, kCallback<explain_node>); }

// Its child is its outer plan, through which EXPLAIN finds the names of the scan tuple's columns.
Substitution make_substitute(const NodeKind& kind, const Plan& original, List* details) {
  CustomScan* custom = makeNode(CustomScan);
  custom->methods = &kind;
  custom->custom_private = details;
  List* columns = NIL;
  for (TargetEntry* entry : items<TargetEntry>(original.lefttree->targetlist)) {
    columns = lappend(columns, makeVarFromTargetEntry(OUTER_VAR, entry));
  }
  if (!can_be_scanned(columns)) return {.reason_against = "a column is an anonymous record"};
  extend_scan_tuple(*custom, columns);

  Plan& plan = custom->scan.plan = original;
  plan.type = T_CustomScan;
  plan.targetlist = static_cast<List*>(copyObjectImpl(original.targetlist));
  for (const TargetEntry* entry : items<TargetEntry>(plan.targetlist)) {
    if (IsA(entry->expr, Var)) {
      castNode(Var, entry->expr)->varno = INDEX_VAR;
    } else if (!IsA(entry->expr, Const)) {
      return {.reason_against = "it computes expressions where the planner takes no other node"};
    }
  }
  return {&plan};
}

}  // namespace colonnade::planner
