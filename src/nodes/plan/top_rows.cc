#include "nodes/plan/top_rows.h"

#include "nodes/plan/local_stage.h"
#include "nodes/plan/ready_scan.h"
#include "nodes/plan/wire_form.h"

extern "C" {
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "parser/parsetree.h"
#include "partitioning/partbounds.h"
}

namespace colonnade::nodes {
namespace {

// Nodes work at the same time only below an Append in no order, of which the planner knows nothing.
constexpr double kShareWhenOverlapped = 0.5;
// Beyond this, the planner's count may have been rounded.
constexpr double kMostRows = 1e15;

// Then the first partitions may have all the rows, and the others need not be asked.
bool follows_partitions(PlannerInfo* root, RelOptInfo* table) {
  if (root->query_pathkeys == NIL) return true;
  if (table->part_scheme == nullptr || !partitions_are_ordered(table->boundinfo, table->live_parts)) return false;
  return std::ranges::any_of(std::array{ForwardScanDirection, BackwardScanDirection}, [&](ScanDirection direction) {
    bool is_partial = false;
    List* order = build_partition_pathkeys(root, table, direction, &is_partial);
    return order != NIL && linitial(order) == linitial(root->query_pathkeys);
  });
}

}  // namespace

// Unless both are constants, the planner's count is only an estimate.
bool is_limited(const PlannerInfo* root, const RelOptInfo& rel) {
  const Query& query = *root->parse;
  return root->limit_tuples > 0 && root->limit_tuples < kMostRows && query.commandType == CMD_SELECT &&
         root->rowMarks == NIL && query.limitOption != LIMIT_OPTION_WITH_TIES && query.limitCount != nullptr &&
         IsA(query.limitCount, Const) && (query.limitOffset == nullptr || IsA(query.limitOffset, Const)) &&
         bms_equal(rel.top_parent_relids, root->all_query_rels) && rel.lateral_relids == nullptr;
}

void limit_on_node(PlannerInfo* root, RelOptInfo* rel) {
  Path* sorted = get_cheapest_path_for_pathkeys(rel->pathlist, root->query_pathkeys, nullptr, TOTAL_COST, false);
  if (sorted == nullptr || !IsA(sorted, ForeignPath)) return;
  ForeignScan* scan = get_foreign_plan(root, rel, planner_rt_fetch(rel->relid, root)->relid,
                                       castNode(ForeignPath, sorted), NIL, rel->baserestrictinfo, nullptr);
  if (scan->scan.plan.qual != NIL) return;
  statement_of(*scan) = psprintf("%s LIMIT %.0f", statement_of(*scan), root->limit_tuples);

  Path model = *sorted;
  model.rows = std::min(sorted->rows, root->limit_tuples);
  model.total_cost = model.startup_cost + (model.total_cost - model.startup_cost) * model.rows / sorted->rows;
  rel->pathlist = NIL;
  add_path(rel, ready_path(rel, scan, model));
  if (follows_partitions(root, rel->top_parent)) return;
  model.pathkeys = NIL;
  model.startup_cost *= kShareWhenOverlapped;
  model.total_cost *= kShareWhenOverlapped;
  add_path(rel, ready_path(rel, scan, model));
}

void limit_here(PlannerInfo* root, RelOptInfo* rel) {
  if (root->query_pathkeys == NIL || rel->rows <= root->limit_tuples) return;
  Query* outline = query_for(rel->reltarget->exprs);
  outline->sortClause = root->parse->sortClause;
  for (SortGroupClause* key : items<SortGroupClause>(outline->sortClause)) {
    TargetEntry* output = for_partition(root, rel, get_sortgroupclause_tle(key, root->processed_tlist));
    output->resno = AttrNumber(list_length(outline->targetList) + 1);
    output->resjunk = true;
    outline->targetList = lappend(outline->targetList, output);
  }
  outline->limitCount = as_node(exec::bigint_constant(int64(root->limit_tuples)));
  outline->limitOption = LIMIT_OPTION_COUNT;
  Path* path = local_stage_path(root, rel, outline);
  if (path == nullptr) return;
  // The subquery has weighed the other ways, such as an index.
  rel->pathlist = list_of({path});
  rel->partial_pathlist = NIL;
}

}  // namespace colonnade::nodes
