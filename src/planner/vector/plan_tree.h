// Going through a finished plan.
#pragma once

#include "planner/vector/node.h"

namespace colonnade::planner {

// `visit(child)` may put another node in the child's place.
template <class Visit>
void for_each_child(Plan* plan, Visit visit) {
  check_stack_depth();
  Plan*& outer = IsA(plan, SubqueryScan) ? castNode(SubqueryScan, plan)->subplan : plan->lefttree;
  if (outer != nullptr) visit(outer);
  if (plan->righttree != nullptr) visit(plan->righttree);
  for (Plan*& child : changeable_items<Plan>(exec::listed_children(*plan))) visit(child);
}

// The statement's subqueries, and then its own plan.
template <class Visit>
void for_each_tree(PlannedStmt& statement, Visit visit) {
  for (Plan*& subplan : changeable_items<Plan>(statement.subplans)) {
    if (subplan != nullptr) visit(subplan);
  }
  visit(statement.planTree);
}

template <class Visit>
void for_each_node(Plan*& plan, const Visit& visit) {
  for_each_child(plan, [&](Plan*& child) { for_each_node(child, visit); });
  visit(plan);
}

template <class Visit>
void for_each_node(PlannedStmt& statement, const Visit& visit) {
  for_each_tree(statement, [&](Plan*& top) { for_each_node(top, visit); });
}

// Its outputs are just its child's.
bool keeps_columns(const Plan& plan);
// Whether a vector node above it would get batches.
bool gives_batches(const Plan& plan);

}  // namespace colonnade::planner
