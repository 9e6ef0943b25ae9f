#include "exec/write/insert.h"
#include "planner/vector/explainer.h"
#include "planner/vector/plan_tree.h"
#include "planner/vector/stepping.h"
#include "planner/vector/substitution.h"

extern "C" {
#include "access/table.h"
#include "parser/parsetree.h"
}

namespace colonnade::planner {

extern const NodeKind kInsertNode;

namespace {

// A new index, constraint or trigger makes the plan invalid.
bool can_take_rows(Oid id) {
  Relation table = table_open(id, NoLock);
  const bool accepts = exec::Destination::can_take_rows(table);
  table_close(table, NoLock);
  return accepts;
}

void revise_inserts(PlannedStmt& statement, bool /*may_substitute*/) {
  for_each_node(statement, [&](Plan* plan) {
    const ModifyTable* change = IsA(plan, ModifyTable) ? castNode(ModifyTable, plan) : nullptr;
    if (change == nullptr || change->operation != CMD_INSERT || change->returningLists != NIL ||
        change->withCheckOptionLists != NIL)
      return;
    const Oid table = rt_fetch(linitial_int(change->resultRelations), statement.rtable)->relid;
    if (!gives_whole_batches(*plan->lefttree, statement.subplans) || !can_take_rows(table)) return;
    // The action's expressions would run between the rows of a batch that has been read already.
    if (exec::has_effects(list_of({change->onConflictSet, change->onConflictWhere}), statement.subplans)) return;
    pg::Array<Oid> arbiters;
    foreach_oid(index, change->arbiterIndexes) arbiters.push_back(index);
    const exec::InsertPlan insert{table, change->canSetTag, change->onConflictAction, arbiters};
    plan->lefttree = put_on_top(kInsertNode, plan->lefttree, pack(insert));
  });
}

std::unique_ptr<exec::Operator> start_insert(exec::Driver& driver, const CustomScan& plan,
                                             std::span<PlanState* const> children) {
  return std::make_unique<exec::Insert>(driver, children[0], plan_details<exec::InsertPlan>(plan));
}

void explain_insert(exec::Driver& /*driver*/, const CustomScan& /*plan*/, Explainer& out) {
  out.total("Rows Inserted", exec::Counter::kRowsWritten);
}

}  // namespace

const NodeKind kInsertNode("ColonnadeInsert",
                           {.revise = revise_inserts, .start = start_insert, .explain = explain_insert});

}  // namespace colonnade::planner
