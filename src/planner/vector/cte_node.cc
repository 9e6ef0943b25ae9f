// All scans of a CTE share its rows, so either all of them become vector nodes or none. That is known only in the
// finished plan. Before that, PostgreSQL's path stands for them.

#include "exec/scan/cte_reader.h"
#include "planner/estimate/columns.h"
#include "planner/vector/cost.h"
#include "planner/vector/explainer.h"
#include "planner/vector/plan_tree.h"
#include "planner/vector/planning.h"
#include "planner/vector/substitution.h"

extern "C" {
#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/restrictinfo.h"
#include "parser/parsetree.h"
}

namespace colonnade::planner {

extern const NodeKind kCteNode;

namespace {

bool is_worth_batches(const Plan* body, const List* subplans) {
  return body != nullptr && gives_batches(*body) && exec::hazard_of(*body, subplans) != exec::Hazard::kEffects;
}

void offer_cte(PlannerInfo* root, RelOptInfo* rel, RangeTblEntry* entry) {
  if (entry->rtekind != RTE_CTE || entry->self_reference || planning().is_cursor || IS_DUMMY_REL(rel)) return;
  const Plan* body = items<Plan>(root->glob->subplans)[plan_id_of_cte(root, *entry) - 1];
  if (!is_worth_batches(body, root->glob->subplans)) return;
  planning().batch_ctes = lappend(planning().batch_ctes, rel);
  const Cost each_row = nanoseconds(list_length(body->targetlist)) +
                        expression_cost(root, extract_actual_clauses(rel->baserestrictinfo, false));
  for (Path* path : items<Path>(rel->pathlist))
    path->total_cost =
        std::min(path->total_cost, path->startup_cost + rel->tuples * each_row + path->rows * cpu_tuple_cost / 2);
}

Plan* vector_scan_for(const CteScan& stock, const Plan& body, const List* range_table) {
  const Index index = stock.scan.scanrelid;
  const RangeTblEntry& entry = *rt_fetch(index, range_table);
  const exec::CtePlan details{stock.ctePlanId, stock.cteParam, as_node(makeString(entry.ctename))};
  CustomScan* scan = make_substitute(kCteNode, stock.scan.plan, nullptr, pack(details));
  scan->custom_relids = bms_make_singleton(static_cast<int>(index));
  for (TargetEntry* output : items<TargetEntry>(body.targetlist)) {
    if (output->resno <= list_length(entry.eref->colnames))
      extend_scan_tuple(*scan, list_of({makeVarFromTargetEntry(static_cast<int>(index), output)}));
  }
  return &scan->scan.plan;
}

void revise_ctes(PlannedStmt& statement, bool may_substitute) {
  const bool only_reads =
      (statement.commandType == CMD_SELECT || statement.commandType == CMD_INSERT) && !statement.hasModifyingCTE;
  if (!may_substitute || !only_reads || statement.subplans == NIL) return;
  Bitmapset* scanned = nullptr;
  Bitmapset* unfit = nullptr;
  for_each_node(statement, [&](Plan* plan) {
    if (!IsA(plan, CteScan)) return;
    const int id = castNode(CteScan, plan)->ctePlanId;
    Bitmapset*& set = can_substitute(*plan, items<Plan>(statement.subplans)[id - 1]) ? scanned : unfit;
    set = bms_add_member(set, id);
  });
  // A CTE comes before those that read it.
  for (int id = -1; (id = bms_next_member(scanned, id)) >= 0;) {
    const Plan* body = items<Plan>(statement.subplans)[id - 1];
    if (bms_is_member(id, unfit) || !is_worth_batches(body, statement.subplans)) continue;
    for_each_node(statement, [&](Plan*& plan) {
      if (IsA(plan, CteScan) && castNode(CteScan, plan)->ctePlanId == id)
        plan = vector_scan_for(*castNode(CteScan, plan), *body, statement.rtable);
    });
  }
}

std::unique_ptr<exec::Operator> start_cte(exec::Driver& driver, const CustomScan& plan,
                                          std::span<PlanState* const> /*children*/) {
  return std::make_unique<exec::CteReader>(driver, plan_details<exec::CtePlan>(plan));
}

void explain_cte(exec::Driver& /*driver*/, const CustomScan& plan, Explainer& out) {
  out.text("CTE Name", strVal(plan_details<exec::CtePlan>(plan).name));
}

}  // namespace

const NodeKind kCteNode(exec::kCteScanName,
                        {.offer_scan = offer_cte, .revise = revise_ctes, .start = start_cte, .explain = explain_cte});

}  // namespace colonnade::planner
