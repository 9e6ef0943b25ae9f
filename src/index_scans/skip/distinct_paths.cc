// The plan is a Unique on a loose scan, or on a Merge Append of one for each partition. A partition that can't skip
// gives all its rows, in order.
#include <utility>

#include "index_scans/skip/distinct_paths.h"
#include "index_scans/skip/skip_node.h"
#include "index_scans/skip/skip_path.h"
#include "pg/boundary.h"
#include "pg/index_settings.h"

extern "C" {
#include "nodes/nodeFuncs.h"
#include "optimizer/appendinfo.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/planner.h"
#include "optimizer/tlist.h"
#include "utils/selfuncs.h"
}

namespace colonnade::index_scans {
namespace {

create_upper_paths_hook_type next_hook = nullptr;

bool is_distinct_over_table(const PlannerInfo* root, const RelOptInfo* input) {
  return root->distinct_pathkeys != NIL && input->reloptkind == RELOPT_BASEREL && input->rtekind == RTE_RELATION &&
         root->simple_rte_array[input->relid]->tablesample == nullptr && !root->parse->hasTargetSRFs;
}

bool runs_subquery_for_row(Node* node, void* /*context*/) {
  if (node == nullptr) return false;
  if (IsA(node, RestrictInfo)) node = reinterpret_cast<Node*>(castNode(RestrictInfo, node)->clause);
  if (IsA(node, SubPlan) && !castNode(SubPlan, node)->useHashTable) return true;
  return expression_tree_walker_impl(node, runs_subquery_for_row, nullptr);
}

// Skipping a row would skip such a function's effects. What a subquery calls doesn't show in the expression.
bool may_call_volatile_function(const RelOptInfo* table) {
  auto* expressions = reinterpret_cast<Node*>(list_concat_copy(table->reltarget->exprs, table->baserestrictinfo));
  return contain_volatile_functions(expressions) || runs_subquery_for_row(expressions, nullptr);
}

// Adds the table, or those of its descendants that hold rows and have not been pruned.
List* add_leaves(const PlannerInfo* root, RelOptInfo* table, List* leaves) {
  if (table == nullptr || IS_DUMMY_REL(table)) return leaves;
  if (!root->simple_rte_array[table->relid]->inh) return lappend(leaves, table);
  for (int at = 0; at < list_length(root->append_rel_list); ++at) {
    const AppendRelInfo* link = list_nth_node(AppendRelInfo, root->append_rel_list, at);
    if (link->parent_relid == table->relid)
      leaves = add_leaves(root, root->simple_rel_array[link->child_relid], leaves);
  }
  return leaves;
}

bool may_skip(const PlannerInfo* root, const RelOptInfo* leaf) {
  return leaf->indexlist != NIL && pg::skips_in(root->simple_rte_array[leaf->relid]->relid);
}

PathTarget* target_of_leaf(PlannerInfo* root, RelOptInfo* table, RelOptInfo* leaf) {
  if (leaf == table) return table->reltarget;
  PathTarget* target = copy_pathtarget(table->reltarget);
  target->exprs = reinterpret_cast<List*>(
      adjust_appendrel_attrs_multilevel(root, reinterpret_cast<Node*>(target->exprs), leaf, table));
  return target;
}

// Merge Append sorts it if need be.
Path* whole_path(PlannerInfo* root, RelOptInfo* leaf, List* order, PathTarget* target) {
  Path* path = get_cheapest_path_for_pathkeys(leaf->pathlist, order, nullptr, TOTAL_COST, false);
  if (path == nullptr) path = leaf->cheapest_total_path;
  return &create_projection_path(root, leaf, path, target)->path;
}

// Rows in `order` that include the first of each group. Null if no leaf can skip.
Path* first_rows_path(PlannerInfo* root, RelOptInfo* table, const List* leaves, List* order) {
  List* paths = NIL;
  bool skips = false;
  for (int at = 0; at < list_length(leaves); ++at) {
    RelOptInfo* leaf = list_nth_node(RelOptInfo, leaves, at);
    PathTarget* target = target_of_leaf(root, table, leaf);
    Path* path = may_skip(root, leaf) ? cheapest_skip_path(root, leaf, order, target) : nullptr;
    if (leaf == table) return path;
    skips |= path != nullptr;
    paths = lappend(paths, path != nullptr ? path : whole_path(root, leaf, order, target));
  }
  return skips ? &create_merge_append_path(root, table, paths, order, nullptr)->path : nullptr;
}

void add_skip_paths(PlannerInfo* root, RelOptInfo* table, RelOptInfo* distinct) {
  const List* leaves = add_leaves(root, table, NIL);
  List* orders = NIL;
  for (int at = 0; at < list_length(leaves); ++at) {
    RelOptInfo* leaf = list_nth_node(RelOptInfo, leaves, at);
    if (may_skip(root, leaf)) orders = add_group_orders(root, leaf, orders);
  }
  if (orders == NIL || may_call_volatile_function(table)) return;

  List* keys = get_sortgrouplist_exprs(root->processed_distinctClause, root->parse->targetList);
  const double groups = estimate_num_groups(root, keys, table->cheapest_total_path->rows, nullptr, nullptr);
  for (int at = 0; at < list_length(orders); ++at) {
    Path* rows = first_rows_path(root, table, leaves, list_nth_node(List, orders, at));
    if (rows == nullptr) continue;
    const int key_count = list_length(root->distinct_pathkeys);
    add_path(distinct, &create_upper_unique_path(root, distinct, rows, key_count, groups)->path);
  }
}

void add_upper_paths(PlannerInfo* root, UpperRelationKind stage, RelOptInfo* input, RelOptInfo* output, void* extra) {
  if (next_hook != nullptr) next_hook(root, stage, input, output, extra);
  if (stage == UPPERREL_DISTINCT && pg::skips_in_any_table() && is_distinct_over_table(root, input)) {
    add_skip_paths(root, input, output);
  }
}

}  // namespace

void install_skip_scan() {
  register_skip_node();
  next_hook = std::exchange(create_upper_paths_hook, kCallback<add_upper_paths>);
}

}  // namespace colonnade::index_scans
