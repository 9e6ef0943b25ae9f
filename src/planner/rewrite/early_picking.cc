// DISTINCT ON over a join can first pick among the rows of one table, where an index may skip to them. Rows that agree
// in the columns which the joins and the keys use go to the same groups, and only the first of them can be first there.
//
//   SELECT DISTINCT ON (name) name, value FROM reading JOIN device USING (id) ORDER BY name, at DESC
//
// reads (SELECT DISTINCT ON (id) * FROM reading ORDER BY id, at DESC) in the place of the table.

#include "planner/rewrite/queries.h"
#include "planner/rewrite/rewrites.h"
#include "planner/rewrite/table_below.h"
#include "planner/vector/node.h"

extern "C" {
#include "catalog/pg_type_d.h"
#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"
}

namespace colonnade::planner {
namespace {

class EarlyPicking : TableBelow {
 public:
  using TableBelow::TableBelow;

  bool is_possible() {
    List* in_keys = shared_conditions();
    for (SortGroupClause* key : items<SortGroupClause>(query_.distinctClause))
      in_keys = lappend(in_keys, get_sortgroupclause_expr(key, query_.targetList));
    for (SortGroupClause* key : items<SortGroupClause>(query_.sortClause)) {
      Node* expression = get_sortgroupclause_expr(key, query_.targetList);
      const bool is_tie_breaker = get_sortgroupref_clause_noerr(key->tleSortGroupRef, query_.distinctClause) == nullptr;
      if (is_tie_breaker && is_about_table(expression) && !is_risky(scope_, expression)) {
        order_ = lappend(order_, key);
      } else {
        in_keys = lappend(in_keys, expression);
      }
    }
    keys_ = own_columns(in_keys);
    used_ = list_concat_unique(own_columns(query_.targetList), keys_);
    return keys_ != NIL && order_ != NIL &&
           std::ranges::all_of(items<Var>(keys_), [this](Var* key) { return can_be_key(key); }) &&
           std::ranges::all_of(items<Var>(used_),
                               [this](Var* column) { return column->varattno > 0 && !is_risky(scope_, column); });
  }

  void apply() {
    start_subquery();
    for (int number = 1; number <= column_count(); ++number) {
      const auto column = std::ranges::find(items<Var>(used_), number, &Var::varattno);
      if (column == items<Var>(used_).end()) {
        add_output(*below_, makeNullConst(INT4OID, -1, InvalidOid), "unused");
      } else {
        list_member(keys_, *column) ? add_group_key(*below_, castNode(Var, moved(*column)))
                                    : void(add_output(*below_, moved(*column)));
      }
    }
    below_->distinctClause = std::exchange(below_->groupClause, NIL);
    below_->hasDistinctOn = true;
    below_->sortClause = copy_of_node(below_->distinctClause);
    for (SortGroupClause* key : items<SortGroupClause>(copy_of_node(order_))) {
      TargetEntry* output = add_output(*below_, moved(get_sortgroupclause_expr(key, query_.targetList)));
      output->resjunk = true;
      key->tleSortGroupRef = output->ressortgroupref = output->resno;
      below_->sortClause = lappend(below_->sortClause, key);
    }
    finish_subquery();
  }

 private:
  List* own_columns(List* expressions) const {
    List* columns = NIL;
    for (Var* column : items<Var>(pull_var_clause(flattened(expressions), 0))) {
      if (column->varno == table_) columns = list_append_unique(columns, column);
    }
    return columns;
  }

  List* keys_ = NIL;
  List* used_ = NIL;
  List* order_ = NIL;
};

}  // namespace

void pick_before_joins(Query* statement, Choice& choice) {
  for_each_query(statement, [&](const Scope& scope) {
    const Query& query = *scope.query;
    if (!query.hasDistinctOn || query.hasAggs || query.groupClause != NIL || query.groupingSets != NIL ||
        query.hasWindowFuncs || query.hasTargetSRFs || query.rowMarks != NIL)
      return;
    foreach_int(table, TableBelow::candidates(scope)) {
      EarlyPicking picking(scope, table);
      if (!picking.is_possible() || !choice.takes()) continue;
      choice.suits_any_plan = true;
      return picking.apply();
    }
  });
}

}  // namespace colonnade::planner
