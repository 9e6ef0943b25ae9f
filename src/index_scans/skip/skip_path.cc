#include <algorithm>
#include <utility>

#include "index_scans/skip/skip_node.h"
#include "index_scans/skip/skip_path.h"
#include "pg/version/differences.h"

extern "C" {
#include "catalog/pg_am_d.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "utils/lsyscache.h"
#include "utils/selfuncs.h"
}

namespace colonnade::index_scans {
namespace {

// In units of cpu_operator_cost: finding the next group on the same leaf, and passing the row on.
constexpr double kGroupCost = 10;

bool is_usable(const IndexOptInfo* index) {
  return index->relam == BTREE_AM_OID && (index->indpred == NIL || index->predOK);
}

bool is_distinct_key(const PlannerInfo* root, const PathKey* key) {
  for (int at = 0; at < list_length(root->distinct_pathkeys); ++at) {
    if (list_nth_node(PathKey, root->distinct_pathkeys, at)->pk_eclass == key->pk_eclass) return true;
  }
  return false;
}

// The part of `index_order` that the query needs, or NIL if it doesn't serve.
List* group_order_in(const PlannerInfo* root, const List* index_order) {
  const int count = list_length(root->distinct_pathkeys);
  if (list_length(index_order) < count) return NIL;
  List* order = list_copy_head(index_order, count);
  for (int at = 0; at < count; ++at) {
    if (!is_distinct_key(root, list_nth_node(PathKey, order, at))) return NIL;
  }
  for (int at = 0; at < list_length(root->sort_pathkeys); ++at) {
    PathKey* key = list_nth_node(PathKey, root->sort_pathkeys, at);
    if (!is_distinct_key(root, key)) order = lappend(order, key);
  }
  return pathkeys_contained_in(order, const_cast<List*>(index_order)) ? order : NIL;
}

Expr* expression_of(const IndexOptInfo* index, int column) {
  return list_nth_node(TargetEntry, index->indextlist, column - 1)->expr;
}

bool is_sorted_by(const IndexOptInfo* index, int column, const PathKey* key) {
  return index->sortopfamily[column - 1] == key->pk_opfamily &&
         index->indexcollations[column - 1] == key->pk_eclass->ec_collation &&
         find_ec_member_matching_expr(key->pk_eclass, expression_of(index, column), index->rel->relids) != nullptr;
}

// The index's attribute numbers for the distinct keys.
List* distinct_columns_of(const PlannerInfo* root, const IndexOptInfo* index, const List* order) {
  List* columns = NIL;
  for (int column = 1; column <= index->nkeycolumns; ++column) {
    if (!is_sorted_by(index, column, list_nth_node(PathKey, order, list_length(columns)))) continue;
    columns = lappend_int(columns, column);
    if (list_length(columns) == list_length(root->distinct_pathkeys)) return columns;
  }
  return NIL;
}

bool searches_for_one_value(const IndexPath* scan, int column) {
  for (int at = 0; at < list_length(scan->indexclauses); ++at) {
    const IndexClause* clause = list_nth_node(IndexClause, scan->indexclauses, at);
    const Expr* test = linitial_node(RestrictInfo, clause->indexquals)->clause;
    if (clause->indexcol == column - 1 && IsA(test, OpExpr) &&
        get_op_opfamily_strategy(reinterpret_cast<const OpExpr*>(test)->opno, scan->indexinfo->opfamily[column - 1]) ==
            BTEqualStrategyNumber) {
      return true;
    }
  }
  return false;
}

// The planner leaves a column out of an index's order if it is constant, or equals an earlier one, among the rows that
// pass. The entries that fail are still sorted by it, so it must be a key of the skipping unless the search fixes it.
List* skipping_columns_of(const IndexPath* scan, const List* distinct_columns) {
  List* columns = NIL;
  for (int column = 1; column <= llast_int(distinct_columns); ++column) {
    if (list_member_int(distinct_columns, column) || !searches_for_one_value(scan, column))
      columns = lappend_int(columns, column);
  }
  return columns;
}

// The planner may have dropped this path for one that is cheaper to read to its end, or never made it because the query
// asks for another order. So it is asked again, about this index and this order alone.
IndexPath* ordered_scan_of(PlannerInfo* root, IndexOptInfo* index, List* order) {
  RelOptInfo* table = index->rel;
  const RelOptInfo before = *table;
  List* query_order = std::exchange(root->query_pathkeys, order);
  table->indexlist = lappend(NIL, index);
  table->pathlist = table->partial_pathlist = NIL;
  create_index_paths(root, table);
  Path* path = get_cheapest_path_for_pathkeys(table->pathlist, order, nullptr, TOTAL_COST, false);

  table->indexlist = before.indexlist;
  table->pathlist = before.pathlist;
  table->partial_pathlist = before.partial_pathlist;
  root->query_pathkeys = query_order;
  return path != nullptr && IsA(path, IndexPath) ? castNode(IndexPath, path) : nullptr;
}

double count_groups(PlannerInfo* root, const IndexPath* scan, const List* columns) {
  List* keys = NIL;
  for (int at = 0; at < list_length(columns); ++at) {
    keys = lappend(keys, expression_of(scan->indexinfo, list_nth_int(columns, at)));
  }
  return estimate_num_groups(root, keys, scan->path.rows, nullptr, nullptr);
}

// A group costs its first row, with the rows that filters reject on the way. Small groups share a leaf, and a search.
Cost cost_of_groups(const IndexPath* scan, double groups) {
  const Cost run_cost = scan->path.total_cost - scan->path.startup_cost;
  const double leaves = std::max(1.0, scan->indexselectivity * scan->indexinfo->pages);
  const Cost search_cost = scan->path.startup_cost + random_page_cost;
  const Cost searches_cost = std::min(groups * search_cost, scan->indextotalcost + leaves * scan->path.startup_cost);
  const Cost table_cost = std::max(0.0, run_cost - scan->indextotalcost);
  // Neighbours in the index may share a page of the table, but the first rows of groups seldom do.
  const Cost page_cost = scan->path.pathtype == T_IndexScan ? seq_page_cost : 0;
  const Cost rows_cost = std::min(table_cost, groups * (table_cost / scan->path.rows + page_cost));
  return searches_cost + rows_cost + groups * kGroupCost * cpu_operator_cost;
}

Path* make_skip_path(PlannerInfo* root, IndexOptInfo* index, List* order, PathTarget* target) {
  if (!is_usable(index)) return nullptr;
  List* columns = distinct_columns_of(root, index, order);
  IndexPath* scan = columns != NIL ? ordered_scan_of(root, index, order) : nullptr;
  if (scan == nullptr || !pg::takes_more_keys(*scan)) return nullptr;
  scan->path.pathtarget = target;
  scan->path.parallel_safe = scan->path.parallel_safe && is_parallel_safe(root, reinterpret_cast<Node*>(target->exprs));

  CustomPath* skip = makeNode(CustomPath);
  skip->path = scan->path;
  skip->path.type = T_CustomPath;
  skip->path.pathtype = T_CustomScan;
  skip->path.pathkeys = order;
  skip->path.rows = count_groups(root, scan, columns);
  skip->path.total_cost = scan->path.startup_cost + cost_of_groups(scan, skip->path.rows);
  skip->custom_paths = lappend(NIL, scan);
  skip->custom_private = skipping_columns_of(scan, columns);
  skip->methods = &kSkipPathMethods;
  return &skip->path;
}

bool has_order(const List* orders, List* order) {
  for (int at = 0; at < list_length(orders); ++at) {
    if (compare_pathkeys(list_nth_node(List, orders, at), order) == PATHKEYS_EQUAL) return true;
  }
  return false;
}

}  // namespace

List* add_group_orders(PlannerInfo* root, RelOptInfo* table, List* orders) {
  for (int at = 0; at < list_length(table->indexlist); ++at) {
    IndexOptInfo* index = list_nth_node(IndexOptInfo, table->indexlist, at);
    if (!is_usable(index)) continue;
    for (const ScanDirection direction : {ForwardScanDirection, BackwardScanDirection}) {
      List* order = group_order_in(root, build_index_pathkeys(root, index, direction));
      if (order != NIL && !has_order(orders, order)) orders = lappend(orders, order);
    }
  }
  return orders;
}

Path* cheapest_skip_path(PlannerInfo* root, RelOptInfo* table, List* order, PathTarget* target) {
  Path* best = nullptr;
  for (int at = 0; at < list_length(table->indexlist); ++at) {
    Path* path = make_skip_path(root, list_nth_node(IndexOptInfo, table->indexlist, at), order, target);
    if (path != nullptr && (best == nullptr || compare_path_costs(path, best, TOTAL_COST) < 0)) best = path;
  }
  return best;
}

}  // namespace colonnade::index_scans
