#include "exec/write/delete.h"
#include "pg/table_kind.h"
#include "planner/vector/explainer.h"
#include "planner/vector/plan_tree.h"
#include "planner/vector/substitution.h"

extern "C" {
#include "access/table.h"
#include "executor/executor.h"
#include "parser/parsetree.h"
#include "utils/rel.h"
}

namespace colonnade::planner {

extern const NodeKind kDeleteNode;

namespace {

// A foreign key has such triggers too. A new one makes the plan invalid.
bool has_triggers_for_rows(Oid id) {
  Relation table = table_open(id, NoLock);
  const TriggerDesc* triggers = table->trigdesc;
  const bool found = triggers != nullptr && (triggers->trig_delete_before_row || triggers->trig_delete_after_row ||
                                             triggers->trig_delete_old_table);
  table_close(table, NoLock);
  return found;
}

void put_above(Plan*& rows, Oid table, AttrNumber tid_column, bool counts_rows) {
  if (!is_vector_plan(rows) || !pg::is_colonnade(table) || has_triggers_for_rows(table)) return;
  rows = put_on_top(kDeleteNode, rows, pack(exec::DeletePlan{table, tid_column - 1, counts_rows}));
}

void revise_deletes(PlannedStmt& statement, bool /*may_substitute*/) {
  const auto table_of = [&](Index entry) { return rt_fetch(entry, statement.rtable)->relid; };
  for_each_node(statement, [&](Plan* plan) {
    const ModifyTable* change = IsA(plan, ModifyTable) ? castNode(ModifyTable, plan) : nullptr;
    if (change == nullptr || change->operation != CMD_DELETE || change->returningLists != NIL ||
        has_triggers_for_rows(table_of(change->nominalRelation)))
      return;
    const AttrNumber tid_column = ExecFindJunkAttributeInTlist(plan->lefttree->targetlist, "ctid");
    if (tid_column == InvalidAttrNumber) return;
    if (list_length(change->resultRelations) == 1 && !IsA(plan->lefttree, Append))
      return put_above(plan->lefttree, table_of(linitial_int(change->resultRelations)), tid_column, change->canSetTag);
    if (!IsA(plan->lefttree, Append)) return;
    for_each_child(plan->lefttree, [&](Plan*& part) {
      const Index scanned = is_vector_plan(part) ? castNode(CustomScan, part)->scan.scanrelid : 0;
      if (list_member_int(change->resultRelations, static_cast<int>(scanned)))
        put_above(part, table_of(scanned), tid_column, change->canSetTag);
    });
  });
}

std::unique_ptr<exec::Operator> start_delete(exec::Driver& driver, const CustomScan& plan,
                                             std::span<PlanState* const> children) {
  return std::make_unique<exec::Delete>(driver, children[0], plan_details<exec::DeletePlan>(plan));
}

void explain_delete(exec::Driver& /*driver*/, const CustomScan& /*plan*/, Explainer& out) {
  out.total("Rows Deleted", exec::Counter::kRowsWritten);
}

}  // namespace

const NodeKind kDeleteNode("ColonnadeDelete",
                           {.revise = revise_deletes, .start = start_delete, .explain = explain_delete});

}  // namespace colonnade::planner
