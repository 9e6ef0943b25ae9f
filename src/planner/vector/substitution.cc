#include "planner/vector/substitution.h"

#include <algorithm>

#include "planner/vector/batch_links.h"
#include "planner/vector/plan_tree.h"

extern "C" {
#include "catalog/pg_type_d.h"
#include "commands/explain.h"
#include "commands/explain_format.h"
#include "nodes/makefuncs.h"
}

namespace colonnade::planner {
namespace {

explain_per_node_hook_type next_explain = nullptr;

Uses uses_of_child(Plan* plan, Uses own, const Plan* child) {
  switch (nodeTag(plan)) {
    case T_Limit: return {.bounds_sort = castNode(Limit, plan)->limitCount != nullptr};
    case T_MergeJoin: return {.marks_sort = child == plan->righttree};
    case T_GatherMerge:
    case T_MergeAppend: return {own.bounds_sort, own.marks_sort};
    case T_Append:
    case T_Gather:
    case T_Result:
    case T_SubqueryScan: return {own.bounds_sort, own.marks_sort, own.takes_batches};
    default: return {.takes_batches = is_vector_plan(plan)};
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

void finish_vector_plan(PlannedStmt& statement, bool may_substitute) {
  for (const NodeKind* kind : node_kinds()) {
    if (kind->steps.revise != nullptr) kind->steps.revise(statement, may_substitute);
  }
  if (may_substitute) for_each_tree(statement, [&](Plan*& top) { substitute(top, {}, statement.subplans); });
  link_vector_nodes(statement);
}

void install_reasons_against() { next_explain = std::exchange(explain_per_node_hook, kCallback<explain_node>); }

bool can_substitute(const Plan& original, const Plan* child) {
  const auto is_unfit = [](Node* node) {
    return IsA(node, Var) && (castNode(Var, node)->varattno <= 0 || castNode(Var, node)->vartype == RECORDOID);
  };
  const auto is_record = [](TargetEntry* entry) { return exprType(as_node(entry->expr)) == RECORDOID; };
  return !exec::any_node(list_of({original.targetlist, original.qual}), is_unfit) &&
         (child == nullptr || std::ranges::none_of(items<TargetEntry>(child->targetlist), is_record));
}

List* over_scan_tuple(List* expressions) {
  expressions = exec::copy_of_node(expressions);
  exec::any_node(expressions, [](Node* node) {
    if (IsA(node, Var)) castNode(Var, node)->varno = INDEX_VAR;
    return false;
  });
  return expressions;
}

// Its child is its outer plan, through which EXPLAIN finds the names of the scan tuple's columns.
CustomScan* make_substitute(const NodeKind& kind, const Plan& original, Plan* child, List* details) {
  CustomScan* custom = makeNode(CustomScan);
  custom->methods = &kind;
  custom->custom_private = details;
  for (TargetEntry* entry : items<TargetEntry>(child == nullptr ? NIL : child->targetlist))
    extend_scan_tuple(*custom, list_of({makeVarFromTargetEntry(OUTER_VAR, entry)}));
  Plan& plan = custom->scan.plan = original;
  plan.type = T_CustomScan;
  plan.lefttree = child;
  plan.righttree = nullptr;
  plan.targetlist = over_scan_tuple(original.targetlist);
  plan.qual = over_scan_tuple(original.qual);
  return custom;
}

Plan* put_on_top(const NodeKind& kind, Plan* child, List* details) {
  Plan passing = *child;
  passing.qual = passing.initPlan = passing.targetlist = NIL;
  for (TargetEntry* output : items<TargetEntry>(child->targetlist)) {
    TargetEntry* same = flatCopyTargetEntry(output);
    // An INSERT checks that a dropped column gets a constant.
    if (!IsA(output->expr, Const)) same->expr = &makeVarFromTargetEntry(OUTER_VAR, output)->xpr;
    passing.targetlist = lappend(passing.targetlist, same);
  }
  return &make_substitute(kind, passing, child, details)->scan.plan;
}

}  // namespace colonnade::planner
