// The planner prices a fetch by the pages that it reads, and these tables have few. The rest is added to the index's
// own estimate, the one place where it counts before paths are compared.
#include <algorithm>

#include <utility>

#include "exec/expr/nodes.h"
#include "pg/boundary.h"
#include "pg/index_kind.h"
#include "pg/table_kind.h"
#include "planner/index_cost.h"

extern "C" {
#include "access/amapi.h"
#include "catalog/pg_type_d.h"
#include "optimizer/optimizer.h"
#include "optimizer/plancat.h"
#include "utils/index_selfuncs.h"
#include "utils/lsyscache.h"
}

namespace colonnade::planner {
namespace {

// In units of cpu_operator_cost, for each value of each row.
constexpr double kScatteredValueCost = 4;
constexpr double kAdjacentValueCost = 0.5;
// The same for the cache misses of each probe of a loop, in a table that is large: for the index, and for each column.
constexpr double kProbeCost = 300;
constexpr double kProbedValueCost = 60;
constexpr double kLargeTableRows = 200'000;
constexpr double kManyLoops = 100;

get_relation_info_hook_type next_hook = nullptr;

amcostestimate_function own_estimate_of(const IndexOptInfo& index) {
  Relation relation = RelationIdGetRelation(index.indexoid);
  const amcostestimate_function estimate = relation->rd_indam->amcostestimate;
  RelationClose(relation);
  return estimate;
}

// Each path of a document is a value of its own.
double paths_fetched(const RelOptInfo& table, Oid table_id) {
  constexpr double kBytesPerPath = 20;
  constexpr double kMostPaths = 100;
  double paths = 0;
  exec::any_node(table.reltarget->exprs, [&](Node* node) {
    const Var* column = IsA(node, Var) ? castNode(Var, node) : nullptr;
    if (column != nullptr && column->vartype == JSONBOID && std::cmp_equal(column->varno, table.relid))
      paths = std::max(paths, std::min(get_attavgwidth(table_id, column->varattno) / kBytesPerPath, kMostPaths));
    return false;
  });
  return paths;
}

template <bool kIsBtree>
void estimate_with_fetches(PlannerInfo* root, IndexPath* path, double loops, Cost* startup_cost, Cost* total_cost,
                           Selectivity* selectivity, double* correlation, double* pages) {
  const IndexOptInfo& index = *path->indexinfo;
  const amcostestimate_function own_estimate = kIsBtree ? btcostestimate : own_estimate_of(index);
  own_estimate(root, path, loops, startup_cost, total_cost, selectivity, correlation, pages);
  if (path->path.pathtype == T_IndexOnlyScan) return;

  const RelOptInfo& table = *index.rel;
  const int filters = std::max(0, list_length(index.indrestrictinfo) - list_length(path->indexclauses));
  const int columns = std::min<int>(list_length(table.reltarget->exprs) + filters, table.max_attr);
  // A table of one page holds whole rows.
  if (table.pages <= 1) return;
  const double in_order = *correlation * *correlation;
  const double value_cost = in_order * kAdjacentValueCost + (1 - in_order) * kScatteredValueCost;
  *total_cost += clamp_row_est(*selectivity * table.tuples) * columns * value_cost * cpu_operator_cost;
  const double coldness = std::min(table.tuples / kLargeTableRows, 1.0) * std::min((loops - 1) / kManyLoops, 1.0);
  const double values = columns + (coldness > 0 ? paths_fetched(table, root->simple_rte_array[table.relid]->relid) : 0);
  *total_cost += coldness * (kProbeCost + values * kProbedValueCost) * cpu_operator_cost;
}

void wrap_estimates(PlannerInfo* root, Oid table, bool is_parent, RelOptInfo* rel) {
  if (!is_parent && rel->indexlist != NIL && pg::is_colonnade(table)) {
    for (int at = 0; at < list_length(rel->indexlist); ++at) {
      IndexOptInfo& index = *list_nth_node(IndexOptInfo, rel->indexlist, at);
      index.amcostestimate = index.relam == BTREE_AM_OID ? kCallback<estimate_with_fetches<true>>
                                                         : kCallback<estimate_with_fetches<false>>;
      // It takes all of a B-tree's conditions. The planner offers some, such as (a, b) > (1, 2), to no other method.
      if (pg::is_compact_method(index.relam)) index.relam = BTREE_AM_OID;
    }
  }
  if (next_hook != nullptr) next_hook(root, table, is_parent, rel);
}

}  // namespace

void install_index_cost() {
  next_hook = get_relation_info_hook;
  get_relation_info_hook = kCallback<wrap_estimates>;
}

}  // namespace colonnade::planner
