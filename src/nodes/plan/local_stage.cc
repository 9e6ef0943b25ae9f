#include "nodes/plan/local_stage.h"

#include "pg/boundary.h"

extern "C" {
#include "executor/executor.h"
#include "nodes/makefuncs.h"
#include "optimizer/pathnode.h"
#include "optimizer/planner.h"
#include "optimizer/tlist.h"
#include "parser/parsetree.h"
}

namespace colonnade::nodes {
namespace {

constexpr const char* kName = "ColonnadeStage";

PlanState* subquery_of(CustomScanState* node) { return static_cast<PlanState*>(linitial(node->custom_ps)); }

void begin(CustomScanState* node, EState* estate, int flags) {
  Plan* subquery = items<Plan>(castNode(CustomScan, node->ss.ps.plan)->custom_plans)[0];
  node->custom_ps = list_of({ExecInitNode(subquery, estate, flags)});
}

TupleTableSlot* next_row(CustomScanState* node) {
  const auto fetch = [](ScanState* scan) {
    TupleTableSlot* row = ExecProcNode(subquery_of(castNode(CustomScanState, scan)));
    return TupIsNull(row) ? ExecClearTuple(scan->ss_ScanTupleSlot) : ExecCopySlot(scan->ss_ScanTupleSlot, row);
  };
  return ExecScan(&node->ss, fetch, [](ScanState* /*scan*/, TupleTableSlot* /*row*/) { return true; });
}

void end(CustomScanState* node) { ExecEndNode(subquery_of(node)); }

void rescan(CustomScanState* node) {
  UpdateChangedParamSet(subquery_of(node), node->ss.ps.chgParam);
  if (subquery_of(node)->chgParam == nullptr) ExecReScan(subquery_of(node));
}

const CustomExecMethods kExecution = {.CustomName = kName,
                                      .BeginCustomScan = kCallback<begin>,
                                      .ExecCustomScan = kCallback<next_row>,
                                      .EndCustomScan = kCallback<end>,
                                      .ReScanCustomScan = kCallback<rescan>};

Node* make_state(CustomScan* /*plan*/) {
  CustomScanState* node = makeNode(CustomScanState);
  node->methods = &kExecution;
  return as_node(node);
}

const CustomScanMethods kScan = {.CustomName = kName, .CreateCustomScanState = kCallback<make_state>};

Plan* make_plan(PlannerInfo* /*root*/, RelOptInfo* /*rel*/, CustomPath* path, List* targets, List* /*conditions*/,
                List* subqueries) {
  CustomScan* plan = makeNode(CustomScan);
  plan->scan.plan.targetlist = targets;
  plan->flags = path->flags;
  plan->custom_plans = subqueries;
  plan->custom_scan_tlist = path->custom_private;
  plan->methods = &kScan;
  return &plan->scan.plan;
}

const CustomPathMethods kPath = {.CustomName = kName, .PlanCustomPath = kCallback<make_plan>};

// A relation that takes no part in the query's joins.
RelOptInfo* add_relation(PlannerInfo* root, PlannerInfo* planned) {
  RangeTblEntry* entry = makeNode(RangeTblEntry);
  entry->rtekind = RTE_SUBQUERY;
  entry->subquery = planned->parse;
  entry->eref = makeAlias("stage", NIL);
  List* columns = NIL;
  const int number = list_length(root->parse->rtable) + 1;
  for (TargetEntry* output : items<TargetEntry>(planned->parse->targetList)) {
    if (output->resjunk) continue;
    entry->eref->colnames = lappend(entry->eref->colnames, makeString(output->resname));
    columns = lappend(columns, makeVarFromTargetEntry(number, output));
  }
  root->parse->rtable = lappend(root->parse->rtable, entry);
  expand_planner_arrays(root, 1);
  root->simple_rte_array[number] = entry;
  RelOptInfo* rel = build_simple_rel(root, number, nullptr);
  rel->reloptkind = RELOPT_OTHER_MEMBER_REL;
  rel->subroot = planned;
  rel->reltarget->exprs = columns;
  return rel;
}

}  // namespace

Path* local_stage_path(PlannerInfo* root, RelOptInfo* rel, const Query* outline) {
  Query* query = reading(root, *rel, outline);
  if (query == nullptr) return nullptr;
  PlannerInfo* planned = subquery_planner(root->glob, query, root, false, 0, nullptr);
  // The privileges that count are those on the table that the user named.
  rt_fetch(1, planned->parse->rtable)->perminfoindex = 0;
  Path* best = fetch_upper_rel(planned, UPPERREL_FINAL, nullptr)->cheapest_total_path;
  Path* scan = &create_subqueryscan_path(root, add_relation(root, planned), best, true, NIL, nullptr)->path;

  CustomPath* path = makeNode(CustomPath);
  path->path = *scan;
  path->path.type = T_CustomPath;
  path->path.pathtype = T_CustomScan;
  path->path.parent = rel;
  path->path.pathtarget = rel->reltarget;
  path->flags = CUSTOMPATH_SUPPORT_PROJECTION;
  path->custom_paths = list_of({scan});
  path->custom_private = make_tlist_from_pathtarget(rel->reltarget);
  path->methods = &kPath;
  return &path->path;
}

void install_local_stage() { RegisterCustomScanMethods(&kScan); }

}  // namespace colonnade::nodes
