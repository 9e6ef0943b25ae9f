#include "planner/estimate/joins.h"

#include <algorithm>
#include <cmath>

#include "exec/expr/nodes.h"
#include "pg/memory.h"
#include "planner/estimate/columns.h"
#include "planner/vector/node.h"
#include "planner/vector/planning.h"

extern "C" {
#include "optimizer/optimizer.h"
#include "optimizer/paths.h"
}

namespace colonnade::planner {
namespace {

// Two relations that are joined by several columns, and how many times more rows that gives than PostgreSQL thinks.
struct CompositeKey {
  const RelOptInfo* a;
  const RelOptInfo* b;
  double gain;
};

bool is_in_order(PlannerInfo* root, Expr* column) {
  constexpr double kStrongCorrelation = 0.9;
  return std::abs(correlation_of(root, column).value_or(0)) > kStrongCorrelation;
}

// The share of a table's range of keys that its conditions leave. One on a column that is in order, like the key, takes
// a stretch of it.
double stretch_left(PlannerInfo* root, const RelOptInfo* table, Expr* key) {
  if (!is_in_order(root, key)) return 1;
  List* conditions = NIL;
  for (RestrictInfo* condition : items<RestrictInfo>(table->baserestrictinfo)) {
    const auto follows_key = [root](Node* node) {
      return IsA(node, Var) && is_in_order(root, &castNode(Var, node)->xpr);
    };
    if (exec::any_node(condition->clause, follows_key)) conditions = lappend(conditions, condition);
  }
  return clauselist_selectivity(root, conditions, 0, JOIN_INNER, nullptr);
}

// The same, where a column other than the key equals one of another table that has been cut down.
double stretch_left_by_others(PlannerInfo* root, const RelOptInfo* table, Expr* key) {
  double stretch = 1;
  for (int i = -1; (i = bms_next_member(table->eclass_indexes, i)) >= 0;) {
    bool follows_key = false;
    double least = 1;
    for (EquivalenceMember* member :
         items<EquivalenceMember>(items<EquivalenceClass>(root->eq_classes)[i]->ec_members)) {
      if (member->em_is_child || !IsA(member->em_expr, Var)) continue;
      const RelOptInfo* owner = root->simple_rel_array[castNode(Var, member->em_expr)->varno];
      if (owner != table) {
        least = std::min(least, stretch_left(root, owner, member->em_expr));
      } else if (equal(member->em_expr, key) || !is_in_order(root, member->em_expr)) {
        follows_key = false;
        break;
      } else {
        follows_key = true;
      }
    }
    if (follows_key) stretch = std::min(stretch, least);
  }
  return stretch;
}

// A calendar has two centuries and the sales five years. Whoever asks for one year means one of those, so it has a
// fifth of the sales. Returns how many times more rows that makes.
double gain_by_overlap(PlannerInfo* root, Expr* reference, const RelOptInfo* table, Expr* key) {
  if (!is_in_order(root, key)) return 1;
  const double stretch = std::min(stretch_left(root, table, key), stretch_left_by_others(root, table, key));
  if (stretch == 1) return 1;
  const auto used = range_of(root, reference);
  const auto all = range_of(root, key);
  if (!used || !all) return 1;
  return 1 / std::max({all->share_within(*used), stretch, 1 / table->tuples});
}

void estimate_pair(PlannerInfo* root, RelOptInfo* a, RelOptInfo* b, List* equalities) {
  SpecialJoinInfo join;
  init_dummy_sjinfo(&join, a->relids, b->relids);
  double product = 1;
  bool has_gained = false;
  for (RestrictInfo* equality : items<RestrictInfo>(equalities)) {
    const auto operands = items<Expr>(castNode(OpExpr, equality->clause)->args);
    const bool a_is_left = bms_is_subset(equality->left_relids, a->relids);
    Expr* of_a = operands[a_is_left ? 0 : 1];
    Expr* of_b = operands[a_is_left ? 1 : 0];
    const double gain = std::max(gain_by_overlap(root, of_a, b, of_b), gain_by_overlap(root, of_b, a, of_a));
    equality->norm_selec = std::min(1.0, gain * clause_selectivity(root, as_node(equality), 0, JOIN_INNER, &join));
    product *= equality->norm_selec;
    has_gained = has_gained || gain > 2;
  }
  // A foreign key's estimate would take the place of ours.
  foreach_node(ForeignKeyOptInfo, key, root->fkey_list) {
    if (has_gained && std::minmax(key->con_relid, key->ref_relid) == std::minmax(a->relid, b->relid))
      root->fkey_list = foreach_delete_current(root->fkey_list, key);
  }

  // Columns together have no more values than their table has rows.
  const double shortfall = 1 / std::max({a->tuples, b->tuples, 1.0}) / product;
  if (list_length(equalities) > 1 && product > 0 && shortfall > 1)
    planning().composite_keys =
        lappend(planning().composite_keys, pg::make<CompositeKey>(CurrentMemoryContext, a, b, shortfall));
}

// 0 unless one is joined here. The conditions may be any that follow from the key's, between other tables too.
double rows_by_composite_keys(PlannerInfo* root, const RelOptInfo* outer, const RelOptInfo* inner,
                              const JoinPathExtraData& extra) {
  const auto has = [root](const RelOptInfo* side, const RelOptInfo* table) {
    return bms_is_member(static_cast<int>(table->relid), side->relids) && root->simple_rel_array[table->relid] == table;
  };
  double gain = 0;
  for (const CompositeKey* key : items<CompositeKey>(planning().composite_keys)) {
    if ((has(outer, key->a) && has(inner, key->b)) || (has(outer, key->b) && has(inner, key->a)))
      gain = std::max(gain, key->gain);
  }
  if (gain == 0) return 0;
  const double share = gain * clauselist_selectivity(root, extra.restrictlist, 0, JOIN_INNER, extra.sjinfo);
  return outer->rows * inner->rows * std::min(share, 1.0);
}

}  // namespace

void estimate_joins(PlannerInfo* root) {
  pg::Array<RelOptInfo*> tables;
  for (int index = -1; (index = bms_next_member(root->all_baserels, index)) >= 0;) {
    if (root->simple_rel_array[index]->has_eclass_joins) tables.push_back(root->simple_rel_array[index]);
  }
  for (RelOptInfo* a : tables) {
    for (RelOptInfo* b : tables) {
      if (a->relid >= b->relid || !bms_overlap(a->eclass_indexes, b->eclass_indexes)) continue;
      List* equalities = NIL;
      for (RestrictInfo* implied : items<RestrictInfo>(
               generate_join_implied_equalities(root, bms_union(a->relids, b->relids), a->relids, b, nullptr))) {
        if (implied->can_join && implied->norm_selec <= 1) equalities = lappend(equalities, implied);
      }
      estimate_pair(root, a, b, equalities);
    }
  }
}

void correct_join(PlannerInfo* root, RelOptInfo* joined, const RelOptInfo* outer, const RelOptInfo* inner,
                  const JoinPathExtraData& extra) {
  // Whoever asks for the rows that have no match expects some.
  constexpr double kLeastUnmatched = 0.02;
  if (llast(root->join_rel_list) != joined || std::exchange(planning().last_corrected, joined) == joined) return;
  const RelOptInfo* left = bms_is_subset(extra.sjinfo->min_lefthand, outer->relids) ? outer : inner;
  const double least = extra.sjinfo->jointype == JOIN_INNER  ? rows_by_composite_keys(root, outer, inner, extra)
                       : extra.sjinfo->jointype == JOIN_ANTI ? kLeastUnmatched * left->rows
                                                             : 0;
  if (least <= joined->rows) return;
  const double rows = clamp_row_est(least);
  for (Path* path : items<Path>(list_concat_copy(joined->pathlist, joined->partial_pathlist))) {
    if (path->param_info != nullptr) continue;
    const double added = path->rows * (rows / joined->rows - 1);
    path->rows += added;
    path->total_cost += added * cpu_tuple_cost;
  }
  joined->rows = rows;
}

}  // namespace colonnade::planner
