// The nodes that delete and update below ModifyTable. With partitions, each one's rows get a node of their own.
#include "access/logical_decoding.h"
#include "exec/write/delete.h"
#include "exec/write/update.h"
#include "pg/index_kind.h"
#include "pg/table_kind.h"
#include "planner/vector/explainer.h"
#include "planner/vector/plan_tree.h"
#include "planner/vector/stepping.h"
#include "planner/vector/substitution.h"

extern "C" {
#include "access/sysattr.h"
#include "access/table.h"
#include "executor/executor.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "utils/partcache.h"
#include "utils/rel.h"
}

namespace colonnade::planner {

extern const NodeKind kDeleteNode, kUpdateNode;

namespace {

// The plan that gives the rows of one table. A new trigger, index or constraint makes the statement invalid.
struct ChangedRows {
  const ModifyTable& change;
  Plan*& rows;
  Relation table;
  int place;  // Among the statement's tables.
  int tid_column;
};

template <class Visit>
void for_each_changed_table(PlannedStmt& statement, CmdType operation, Visit visit) {
  const auto with_table = [&](Index entry, auto use) {
    Relation table = table_open(rt_fetch(entry, statement.rtable)->relid, NoLock);
    if (!pg::triggers_see_rows(table, operation)) use(table);
    table_close(table, NoLock);
  };
  for_each_node(statement, [&](Plan* plan) {
    const ModifyTable* change = IsA(plan, ModifyTable) ? castNode(ModifyTable, plan) : nullptr;
    if (change == nullptr || change->operation != operation || change->returningLists != NIL ||
        change->withCheckOptionLists != NIL)
      return;
    const AttrNumber tid_column = ExecFindJunkAttributeInTlist(plan->lefttree->targetlist, "ctid");
    if (tid_column == InvalidAttrNumber) return;
    const auto offer = [&](Plan*& rows, int entry) {
      for (int place = 0; place < list_length(change->resultRelations); ++place) {
        if (list_nth_int(change->resultRelations, place) != entry || !is_vector_plan(rows)) continue;
        with_table(entry, [&](Relation table) { visit(ChangedRows{*change, rows, table, place, tid_column - 1}); });
      }
    };
    with_table(change->nominalRelation, [&](Relation /*named*/) {
      if (IsA(plan->lefttree, Append)) {
        for_each_child(plan->lefttree, [&](Plan*& part) {
          if (is_vector_plan(part)) offer(part, static_cast<int>(castNode(CustomScan, part)->scan.scanrelid));
        });
      } else if (list_length(change->resultRelations) == 1) {
        offer(plan->lefttree, linitial_int(change->resultRelations));
      }
    });
  });
}

void revise_deletes(PlannedStmt& statement, bool /*may_substitute*/) {
  for_each_changed_table(statement, CMD_DELETE, [](const ChangedRows& part) {
    if (!pg::is_colonnade(part.table)) return;
    const exec::DeletePlan plan{RelationGetRelid(part.table), part.tid_column, part.change.canSetTag};
    part.rows = put_on_top(kDeleteNode, part.rows, pack(plan));
  });
}

// A row that keeps all its index entries stays beside its old version. The check of a new key depends on the order in
// which single rows change.
bool can_move_rows(Relation table, const Bitmapset* assigned) {
  if (access::is_logged_for_decoding(table, 0) && table->rd_rel->relreplident == REPLICA_IDENTITY_FULL) return false;
  bool changes_index = false;
  bool has_entries = false;
  foreach_oid(id, RelationGetIndexList(table)) {
    Relation index = index_open(id, AccessShareLock);
    Bitmapset* used = nullptr;
    pull_varattnos(as_node(list_concat(RelationGetIndexExpressions(index), RelationGetIndexPredicate(index))), 1,
                   &used);
    for (const int16 column : std::span(index->rd_index->indkey.values, index->rd_index->indnatts))
      used = bms_add_member(used, column - FirstLowInvalidHeapAttributeNumber);
    const bool is_unique = index->rd_index->indisunique;
    const bool is_rollup = pg::is_rollup(index);
    index_close(index, AccessShareLock);
    if (is_rollup) continue;
    if (bms_overlap(used, assigned) && is_unique) return false;
    has_entries = true;
    changes_index = changes_index || bms_overlap(used, assigned);
  }
  return changes_index || !has_entries;
}

void revise_updates(PlannedStmt& statement, bool /*may_substitute*/) {
  for_each_changed_table(statement, CMD_UPDATE, [&](const ChangedRows& part) {
    if (!gives_whole_batches(*part.rows, statement.subplans) || !exec::TableWriter::can_write(part.table, CMD_UPDATE))
      return;
    pg::Array<int> targets;
    Bitmapset* assigned = nullptr;
    foreach_int(column, static_cast<List*>(list_nth(part.change.updateColnosLists, part.place))) {
      targets.push_back(column - 1);
      assigned = bms_add_member(assigned, column - FirstLowInvalidHeapAttributeNumber);
    }
    if (!can_move_rows(part.table, assigned)) return;
    Bitmapset* partition_keys = nullptr;
    pull_varattnos(as_node(RelationGetPartitionQual(part.table)), 1, &partition_keys);
    const exec::UpdatePlan plan{RelationGetRelid(part.table), part.tid_column, part.change.canSetTag,
                                bms_overlap(partition_keys, assigned), targets};
    part.rows = put_on_top(kUpdateNode, part.rows, pack(plan));
  });
}

std::unique_ptr<exec::Operator> start_delete(exec::Driver& driver, const CustomScan& plan,
                                             std::span<PlanState* const> children) {
  return std::make_unique<exec::Delete>(driver, children[0], plan_details<exec::DeletePlan>(plan));
}

std::unique_ptr<exec::Operator> start_update(exec::Driver& driver, const CustomScan& plan,
                                             std::span<PlanState* const> children) {
  return std::make_unique<exec::Update>(driver, children[0], plan_details<exec::UpdatePlan>(plan));
}

void explain_delete(exec::Driver& /*driver*/, const CustomScan& /*plan*/, Explainer& out) {
  out.total("Rows Deleted", exec::Counter::kRowsWritten);
}

void explain_update(exec::Driver& /*driver*/, const CustomScan& /*plan*/, Explainer& out) {
  out.total("Rows Updated", exec::Counter::kRowsWritten);
}

}  // namespace

const NodeKind kDeleteNode("ColonnadeDelete",
                           {.revise = revise_deletes, .start = start_delete, .explain = explain_delete});
const NodeKind kUpdateNode("ColonnadeUpdate",
                           {.revise = revise_updates, .start = start_update, .explain = explain_update});

}  // namespace colonnade::planner
