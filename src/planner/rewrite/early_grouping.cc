// Where a join multiplies rows that are then aggregated, one of its tables can be grouped first, by the columns that
// the rest of the query uses. `SELECT b.kind, sum(a.x) FROM a JOIN b USING (k) GROUP BY 1` becomes
//
//   SELECT b.kind, sum(a.part) FROM (SELECT k, sum(x) AS part FROM a GROUP BY k) a JOIN b USING (k) GROUP BY 1

#include "pg/own_functions.h"
#include "pg/version/differences.h"
#include "planner/rewrite/queries.h"
#include "planner/rewrite/rewrites.h"
#include "planner/rewrite/table_below.h"
#include "planner/vector/node.h"

extern "C" {
#include "access/transam.h"
#include "catalog/pg_class_d.h"
#include "catalog/pg_type_d.h"
#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_relation.h"
#include "rewrite/rewriteManip.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
}

namespace colonnade::planner {
namespace {

using exec::call_of;

// A row has room for the table's columns, and for two parts of each aggregate.
constexpr int kMostUses = 300;

bool is_count(const Aggref& call) { return call.aggfnoid == F_COUNT_ || call.aggfnoid == F_COUNT_ANY; }

// The sum that a sum or an average is made of, if that is exact. Otherwise InvalidOid.
Oid exact_sum_in(const Aggref& call) {
  switch (call.aggfnoid) {
    case F_SUM_INT2:
    case F_AVG_INT2: return F_SUM_INT2;
    case F_SUM_INT4:
    case F_AVG_INT4: return F_SUM_INT4;
    case F_SUM_INT8:
    case F_AVG_INT8: return F_SUM_INT8;
    case F_SUM_NUMERIC:
    case F_AVG_NUMERIC: return F_SUM_NUMERIC;
    default: return InvalidOid;
  }
}

bool is_extreme(const Aggref& call) {
  const std::string_view name = pg::built_in_name(call.aggfnoid);
  return name == "min" || name == "max";
}

bool ignores_repeats(const Aggref& call) { return is_extreme(call) || (is_count(call) && call.aggdistinct != NIL); }

class EarlyGrouping : TableBelow {
 public:
  using TableBelow::TableBelow;

  bool is_possible() {
    List** grouping = pg::grouping_expressions_of(query_);
    List* uses =
        list_of({query_.targetList, query_.havingQual, grouping != nullptr ? *grouping : NIL, shared_conditions()});
    const auto parts = items<Node>(pull_var_clause(flattened(uses), PVC_INCLUDE_AGGREGATES | PVC_RECURSE_WINDOWFUNCS));
    return parts.size() <= kMostUses && std::ranges::all_of(parts, [&](Node* use) { return note(use); }) &&
           keys_ != NIL;
  }

  void apply() {
    start_subquery();
    for (int number = 1; number <= column_count(); ++number) {
      const auto key = std::ranges::find(items<Var>(keys_), number, &Var::varattno);
      if (key == items<Var>(keys_).end()) {
        add_output(*below_, makeNullConst(INT4OID, -1, InvalidOid), "unused");
      } else {
        add_group_key(*below_, castNode(Var, moved(*key)));
      }
    }
    query_.targetList = castNode(List, with_parts(as_node(query_.targetList), this));
    query_.havingQual = with_parts(query_.havingQual, this);
    finish_subquery();
  }

 private:
  // Its arguments will be computed also for rows that the join would have dropped.
  bool can_be_split(Aggref* call) const {
    return (is_count(*call) || OidIsValid(exact_sum_in(*call)) || (is_extreme(*call) && has_exact_equality(*call))) &&
           call->aggdistinct == NIL && call->aggorder == NIL && is_about_table(call) &&
           !exec::can_fail(hazard_in(scope_, list_of({call->args, call->aggfilter})));
  }
  static bool has_exact_equality(const Aggref& call) {
    return is_told_by_equality(call.aggtype, exprTypmod(as_node(items<TargetEntry>(call.args)[0]->expr)),
                               call.inputcollid);
  }

  // False if the query can't do without the table's single rows.
  bool note(Node* use) {
    if (IsA(use, Aggref)) {
      Aggref* call = castNode(Aggref, use);
      const auto is_noted = [&](Node* column) { return note(column); };
      return can_be_split(call) ||
             (ignores_repeats(*call) &&
              std::ranges::all_of(items<Node>(pull_var_clause(use, PVC_RECURSE_AGGREGATES)), is_noted));
    }
    if (!IsA(use, Var) || castNode(Var, use)->varno != table_) return true;
    keys_ = lappend(keys_, use);
    return can_be_key(castNode(Var, use));
  }

  // What the subquery gives for the call's arguments with this function.
  Expr* part_of(Aggref* call, Oid function, Oid type) {
    Aggref* part = castNode(Aggref, moved(call));
    part->aggfnoid = function;
    part->aggtype = type;
    below_->hasAggs = true;
    return &makeVarFromTargetEntry(table_, add_output(*below_, part, "part"))->xpr;
  }

  Expr* total_of(Aggref* call, Oid function) {
    const bool is_numeric = function == F_SUM_INT8 || function == F_SUM_NUMERIC;
    Expr* part = part_of(call, function, is_numeric ? NUMERICOID : INT8OID);
    return &aggregate_call(is_numeric ? F_SUM_NUMERIC : F_SUM_INT8, NUMERICOID, part)->xpr;
  }

  Expr* from_parts(Aggref* call) {
    const auto as_bigint = [](Expr* total) { return call_of(F_INT8_NUMERIC, INT8OID, {total}); };
    if (is_extreme(*call)) {
      Aggref* best = aggregate_call(call->aggfnoid, call->aggtype, part_of(call, call->aggfnoid, call->aggtype));
      return &best->xpr;
    }
    if (is_count(*call)) {
      CoalesceExpr* count = makeNode(CoalesceExpr);
      count->coalescetype = INT8OID;
      count->args = list_of({as_bigint(total_of(call, call->aggfnoid)), bigint_constant(0)});
      return &count->xpr;
    }
    Expr* sum = total_of(call, exact_sum_in(*call));
    if (exact_sum_in(*call) != call->aggfnoid)
      return call_of(F_NUMERIC_DIV, NUMERICOID, {sum, total_of(call, F_COUNT_ANY)});
    return call->aggtype == INT8OID ? as_bigint(sum) : sum;
  }

  static Node* with_parts(Node* node, void* context) {
    auto& self = *static_cast<EarlyGrouping*>(context);
    if (node == nullptr || !IsA(node, Aggref)) return expression_tree_mutator_impl(node, with_parts, context);
    Aggref* call = castNode(Aggref, self.flattened(node));
    return self.can_be_split(call) ? as_node(self.from_parts(call)) : node;
  }

  List* keys_ = NIL;
};

}  // namespace

void group_before_joins(Query* statement, Choice& choice) {
  if (!choice.aggregates_multiplied_rows) return;
  for_each_query(statement, [&](const Scope& scope) {
    if (!scope.query->hasAggs) return;
    foreach_int(table, TableBelow::candidates(scope)) {
      EarlyGrouping grouping(scope, table);
      if (grouping.is_possible() && choice.takes()) return grouping.apply();
    }
  });
}

}  // namespace colonnade::planner
