#include "nodes/plan/hooks.h"

#include "nodes/moved_partition.h"
#include "nodes/plan/local_stage.h"
#include "nodes/plan/summary_paths.h"
#include "nodes/plan/top_rows.h"
#include "pg/boundary.h"
#include "planner/aggregate_parts.h"
#include "planner/vector/planning.h"

extern "C" {
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/plancat.h"
}

namespace colonnade::nodes {
namespace {

get_relation_info_hook_type next_relation_hook = nullptr;
set_rel_pathlist_hook_type next_scan_hook = nullptr;

Summary* summary_for(const RelOptInfo* table) {
  const auto summaries = items<Summary>(planner::planning().summaries);
  const auto found = std::ranges::find(summaries, table, &Summary::table);
  return found != summaries.end() ? *found : nullptr;
}

void note_relation(PlannerInfo* root, Oid table, bool has_children, RelOptInfo* rel) {
  if (next_relation_hook != nullptr) next_relation_hook(root, table, has_children, rel);
  if (!has_children || rel->reloptkind != RELOPT_BASEREL || !planner::may_merge_rows(root, *rel) ||
      !has_moved_partitions() || moved_within(table) == NIL)
    return;
  const std::optional<Summary> summary = split_aggregates(root, rel);
  List*& summaries = planner::planning().summaries;
  if (summary) summaries = lappend(summaries, pg::make<Summary>(CurrentMemoryContext, *summary));
}

// Of those that the plan reads.
bool has_moved_member(const PlannerInfo* root, const RelOptInfo& table) {
  if (table.part_scheme == nullptr)
    return table.fdwroutine != nullptr && is_moved(root->simple_rte_array[table.relid]->relid);
  for (int i = -1; (i = bms_next_member(table.live_parts, i)) >= 0;) {
    if (has_moved_member(root, *table.part_rels[i])) return true;
  }
  return false;
}

void change_paths(PlannerInfo* root, RelOptInfo* rel, Index index, RangeTblEntry* table) {
  if (next_scan_hook != nullptr) next_scan_hook(root, rel, index, table);
  if (table->rtekind != RTE_RELATION || (!table->inh && rel->top_parent == nullptr) || IS_DUMMY_REL(rel)) return;
  Summary* summary = summary_for(rel->top_parent != nullptr ? rel->top_parent : rel);
  if (table->inh) {
    if (summary != nullptr) rel->rows = std::min(rel->rows, items<Path>(rel->pathlist)[0]->rows);
  } else if (table->relkind != RELKIND_FOREIGN_TABLE) {
    if (summary != nullptr) summarize_here(root, rel, *summary);
    if (is_limited(root, *rel) && has_moved_partitions() && has_moved_member(root, *rel->top_parent))
      limit_here(root, rel);
  } else if (is_moved(table->relid)) {
    if (summary != nullptr) summarize_on_node(root, rel, *summary);
    if (is_limited(root, *rel)) limit_on_node(root, rel);
  }
}

}  // namespace

void install_planning() {
  install_local_stage();
  next_relation_hook = std::exchange(get_relation_info_hook, kCallback<note_relation>);
  next_scan_hook = std::exchange(set_rel_pathlist_hook, kCallback<change_paths>);
}

}  // namespace colonnade::nodes
