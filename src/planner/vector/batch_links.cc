#include "planner/vector/batch_links.h"

#include "planner/vector/plan_tree.h"
#include "planner/vector/substitution.h"

namespace colonnade::planner {

extern const NodeKind kProjectNode;

namespace {

enum class Consumer : uint8_t {
  kRows,
  kVectorNode,
  kVectorNodeAboveAppend,
  kVectorNodeAboveGather,
};

// Null unless the node only filters or projects the batches of that child.
Plan* projected_child(Plan* plan, const List* subplans) {
  Plan* child = nullptr;
  if (IsA(plan, SubqueryScan)) child = castNode(SubqueryScan, plan)->subplan;
  if (IsA(plan, Result)) child = plan->lefttree;
  const bool can_be_vector = child != nullptr && gives_batches(*child) && can_substitute(*plan, child) &&
                             exec::own_hazard(*plan, subplans) != exec::Hazard::kEffects;
  return can_be_vector ? child : nullptr;
}

void link(Plan*& plan, Consumer consumer, const List* subplans) {
  if (Plan* child = consumer == Consumer::kRows ? nullptr : projected_child(plan, subplans)) {
    CustomScan* project = make_substitute(kProjectNode, *plan, child, NIL);
    if (IsA(plan, Result)) project->custom_exprs = castNode(List, reinterpret_cast<::Result*>(plan)->resconstantqual);
    plan = &project->scan.plan;
  }

  Consumer below = Consumer::kRows;
  if (is_vector_plan(plan)) {
    if (consumer == Consumer::kVectorNodeAboveGather) castNode(CustomScan, plan)->flags |= exec::kPacksBatches;
    below = Consumer::kVectorNode;
  } else if (IsA(plan, Append)) {
    below = consumer == Consumer::kVectorNode ? Consumer::kVectorNodeAboveAppend : consumer;
  } else if (IsA(plan, Gather) && consumer == Consumer::kVectorNode && keeps_columns(*plan)) {
    below = Consumer::kVectorNodeAboveGather;
  }
  for_each_child(plan, [&](Plan*& child) { link(child, below, subplans); });
}

}  // namespace

void link_vector_nodes(PlannedStmt& statement) {
  Bitmapset* batch_ctes = nullptr;
  for_each_node(statement, [&](Plan* plan) {
    if (is_vector_plan(plan)) batch_ctes = bms_add_member(batch_ctes, exec::cte_read_by(*plan));
  });
  for (int id = 0; Plan*& subplan : changeable_items<Plan>(statement.subplans)) {
    const Consumer consumer = bms_is_member(++id, batch_ctes) ? Consumer::kVectorNode : Consumer::kRows;
    if (subplan != nullptr) link(subplan, consumer, statement.subplans);
  }
  link(statement.planTree, Consumer::kRows, statement.subplans);
}

}  // namespace colonnade::planner
