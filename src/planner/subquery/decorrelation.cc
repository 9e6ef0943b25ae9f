#include "planner/subquery/decorrelation.h"

#include <algorithm>

#include "exec/aggregate/aggregate_function.h"
#include "pg/table_kind.h"
#include "planner/subquery/guards.h"
#include "planner/vector/node.h"

extern "C" {
#include "catalog/pg_class_d.h"
#include "catalog/pg_type_d.h"
#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_oper.h"
#include "rewrite/rewriteManip.h"
#include "utils/lsyscache.h"
}

namespace colonnade::planner {
namespace {

// `inner = outer`, between a column of the subquery and one of the query around it.
struct Correlation {
  OpExpr* comparison;
  int inner_side;

  Expr* inner() const { return items<Expr>(comparison->args)[inner_side]; }
  Expr* outer() const { return items<Expr>(comparison->args)[1 - inner_side]; }
};

bool is_column_of_level(Expr* node, Index level) {
  node = exec::without_relabeling(node);
  return IsA(node, Var) && castNode(Var, node)->varlevelsup == level && castNode(Var, node)->varattno > 0;
}

// How to group by the inner column so that no outer value equals two groups. Null if there is no such way.
SortGroupClause* grouping_for(const Correlation& correlation) {
  Node* inner = as_node(correlation.inner());
  const Oid op = correlation.comparison->opno;
  SortGroupClause* clause = makeNode(SortGroupClause);
  get_sort_group_operators(exprType(inner), false, false, false, &clause->sortop, &clause->eqop, nullptr,
                           &clause->hashable);
  const bool agrees = clause->hashable && op_hashjoinable(op, exprType(inner)) && op_strict(op) &&
                      equality_ops_are_compatible(op, clause->eqop) &&
                      exprCollation(inner) == correlation.comparison->inputcollid;
  return agrees ? clause : nullptr;
}

std::optional<Correlation> as_correlation(Node* condition) {
  if (!IsA(condition, OpExpr) || list_length(castNode(OpExpr, condition)->args) != 2) return std::nullopt;
  for (const int side : {0, 1}) {
    const Correlation correlation{castNode(OpExpr, condition), side};
    if (is_column_of_level(correlation.inner(), 0) && is_column_of_level(correlation.outer(), 1) &&
        grouping_for(correlation) != nullptr) {
      return correlation;
    }
  }
  return std::nullopt;
}

// Of plain tables, one of which may be ours.
bool is_one_row_of_aggregates(const Query& query) {
  const auto is_plain = [](const RangeTblEntry* entry) {
    return entry->rtekind == RTE_JOIN ||
           (entry->rtekind == RTE_RELATION && entry->tablesample == nullptr && entry->securityQuals == NIL);
  };
  const auto may_be_ours = [](const RangeTblEntry* entry) {
    return entry->rtekind == RTE_RELATION &&
           (entry->relkind == RELKIND_PARTITIONED_TABLE || pg::is_colonnade(entry->relid));
  };
  return query.hasAggs && query.groupClause == NIL && query.groupingSets == NIL && query.havingQual == nullptr &&
         !query.hasWindowFuncs && !query.hasTargetSRFs && !query.hasSubLinks && query.cteList == NIL &&
         query.limitCount == nullptr && query.limitOffset == nullptr && query.sortClause == NIL &&
         query.distinctClause == NIL && query.rowMarks == NIL && list_length(query.targetList) == 1 &&
         std::ranges::all_of(items<RangeTblEntry>(query.rtable), is_plain) &&
         std::ranges::any_of(items<RangeTblEntry>(query.rtable), may_be_ours);
}

bool refers_outwards(Node* node, void* /*context*/) {
  if (node == nullptr) return false;
  if (IsA(node, Var)) return castNode(Var, node)->varlevelsup > 0;
  if (IsA(node, GroupingFunc) || (IsA(node, Aggref) && castNode(Aggref, node)->agglevelsup > 0)) return true;
  return expression_tree_walker_impl(node, refers_outwards, nullptr);
}

// The join evaluates the subquery's expressions also for rows that no outer row asks for, and the outer row's key
// even where the subquery would not be reached.
bool can_become_join(Node* node, const Scope& outer) {
  if (!IsA(node, SubLink) || castNode(SubLink, node)->subLinkType != EXPR_SUBLINK) return false;
  Query* query = castNode(Query, castNode(SubLink, node)->subselect);
  if (!is_one_row_of_aggregates(*query) || contain_volatile_functions(as_node(query))) return false;
  List* conditions = conjuncts_of(query->jointree->quals);
  List* rest = list_of({query->jointree->fromlist});
  for (Node* condition : items<Node>(conditions)) {
    if (!as_correlation(condition)) rest = lappend(rest, condition);
  }
  const bool is_correlated = list_length(rest) <= list_length(conditions);
  if (!is_correlated || refers_outwards(as_node(list_of({rest, query->targetList})), nullptr)) return false;
  List* aggregates = pull_var_clause(as_node(query->targetList), PVC_INCLUDE_AGGREGATES);
  return !is_risky({query, &outer}, list_of({query->jointree, aggregates}));
}

// Turns one subquery into the right side of a left join.
class JoinMaker {
 public:
  JoinMaker(Query& outer, Query& inner) : outer_(outer), inner_(inner), index_(list_length(outer.rtable) + 1) {}

  // Returns what takes the subquery's place.
  Node* run() {
    Expr* result = items<TargetEntry>(std::exchange(inner_.targetList, NIL))[0]->expr;
    List* own_conditions = NIL;
    List* join_conditions = NIL;
    for (Node* condition : items<Node>(conjuncts_of(inner_.jointree->quals))) {
      if (const auto correlation = as_correlation(condition)) {
        join_conditions = lappend(join_conditions, group_by(*correlation));
      } else {
        own_conditions = lappend(own_conditions, condition);
      }
    }
    inner_.jointree->quals = own_conditions == NIL ? nullptr : as_node(make_ands_explicit(own_conditions));
    Node* value = with_columns_for_aggregates(as_node(result), this);
    join(as_node(make_ands_explicit(join_conditions)));
    return value;
  }

 private:
  int join_index() const { return index_ + 1; }

  Var* add_column(Expr* expression, const char* name) {
    const auto number = static_cast<AttrNumber>(list_length(inner_.targetList) + 1);
    TargetEntry* entry = makeTargetEntry(expression, number, pstrdup(name), false);
    inner_.targetList = lappend(inner_.targetList, entry);
    names_ = lappend(names_, makeString(entry->resname));
    return makeVarFromTargetEntry(index_, entry);
  }

  // Returns the condition for the join.
  OpExpr* group_by(const Correlation& correlation) {
    SortGroupClause* clause = grouping_for(correlation);
    Var* key = add_column(correlation.inner(), "key");
    clause->tleSortGroupRef = llast_node(TargetEntry, inner_.targetList)->ressortgroupref = key->varattno;
    inner_.groupClause = lappend(inner_.groupClause, clause);
    outer_key_ = correlation.outer();
    castNode(Var, exec::without_relabeling(outer_key_))->varlevelsup = 0;
    changeable_items<Var>(correlation.comparison->args)[correlation.inner_side] = key;
    return correlation.comparison;
  }

  // CASE WHEN outer_key IS NOT NULL THEN column END, which is just the column. But the planner would test a condition
  // on the column alone before the join, where it might fail for a group that no outer row asks for.
  Expr* after_join(Var* column) const {
    column->varnullingrels = bms_make_singleton(join_index());
    NullTest* has_key = makeNode(NullTest);
    has_key->arg = static_cast<Expr*>(copyObjectImpl(outer_key_));
    has_key->nulltesttype = IS_NOT_NULL;
    CaseWhen* branch = makeNode(CaseWhen);
    branch->expr = &has_key->xpr;
    branch->result = &column->xpr;
    CaseExpr* choice = makeNode(CaseExpr);
    choice->casetype = column->vartype;
    choice->casecollid = column->varcollid;
    choice->args = list_of({branch});
    choice->defresult = &makeNullConst(column->vartype, column->vartypmod, column->varcollid)->xpr;
    return &choice->xpr;
  }

  // Of no rows, a count is 0 and the engine's other aggregates are NULL.
  static Node* with_columns_for_aggregates(Node* node, void* context) {
    if (node == nullptr || !IsA(node, Aggref))
      return expression_tree_mutator_impl(node, with_columns_for_aggregates, context);
    auto& maker = *static_cast<JoinMaker*>(context);
    Aggref* call = castNode(Aggref, node);
    Expr* column = maker.after_join(maker.add_column(&call->xpr, get_func_name(call->aggfnoid)));
    const auto function = exec::AggregateFunction::of(call);
    if (!function || !function->is_count) return as_node(column);
    CoalesceExpr* count = makeNode(CoalesceExpr);
    count->coalescetype = INT8OID;
    count->args = list_of({column, makeConst(INT8OID, -1, InvalidOid, sizeof(int64), Int64GetDatum(0), false, true)});
    count->location = -1;
    return as_node(count);
  }

  RangeTblEntry* add_entry(RTEKind kind, const char* name, List* column_names) {
    RangeTblEntry* entry = makeNode(RangeTblEntry);
    entry->rtekind = kind;
    entry->eref = makeAlias(name, column_names);
    outer_.rtable = lappend(outer_.rtable, entry);
    return entry;
  }

  void join(Node* condition) {
    add_entry(RTE_SUBQUERY, "subquery", names_)->subquery = &inner_;
    add_entry(RTE_JOIN, "unnamed_join", NIL)->jointype = JOIN_LEFT;
    RangeTblRef* groups = makeNode(RangeTblRef);
    groups->rtindex = index_;
    JoinExpr* left_join = makeNode(JoinExpr);
    left_join->jointype = JOIN_LEFT;
    left_join->larg = as_node(makeFromExpr(outer_.jointree->fromlist, nullptr));
    left_join->rarg = as_node(groups);
    left_join->quals = condition;
    left_join->rtindex = join_index();
    outer_.jointree->fromlist = list_of({left_join});
  }

  Query& outer_;
  Query& inner_;
  int index_;  // The subquery's, in the outer range table.
  List* names_ = NIL;
  Expr* outer_key_ = nullptr;
};

struct Rewrite {
  Query* query;
  const List* subqueries;
};

Node* with_joins(Node* node, void* context) {
  const Rewrite& rewrite = *static_cast<Rewrite*>(context);
  if (!list_member_ptr(rewrite.subqueries, node)) return expression_tree_mutator_impl(node, with_joins, context);
  return JoinMaker(*rewrite.query, *castNode(Query, castNode(SubLink, node)->subselect)).run();
}

// Calls `visit(scope)` for each query of a statement that has or reads subqueries. Inner ones come first.
template <class Visit>
void for_each_query(Query* statement, Visit visit) {
  struct Walk {
    Visit& visit;
    const Scope* scope;

    static bool step(Node* node, void* context) {
      if (node == nullptr) return false;
      if (!IsA(node, Query)) return expression_tree_walker_impl(node, step, context);
      const Walk& outer = *static_cast<Walk*>(context);
      const Scope scope{castNode(Query, node), outer.scope};
      const auto is_query = [](const RangeTblEntry* entry) {
        return entry->rtekind == RTE_SUBQUERY || entry->rtekind == RTE_CTE;
      };
      if (!scope.query->hasSubLinks && scope.query->cteList == NIL &&
          std::ranges::none_of(items<RangeTblEntry>(scope.query->rtable), is_query))
        return false;
      Walk inner{outer.visit, &scope};
      query_tree_walker_impl(scope.query, step, &inner, 0);
      outer.visit(scope);
      return false;
    }
  } walk{visit, nullptr};
  Walk::step(as_node(statement), &walk);
}

// Above a grouping, the join's columns would not be there.
bool has_rows_of_tables(const Query& query) {
  return !query.hasAggs && query.groupClause == NIL && query.groupingSets == NIL && query.havingQual == nullptr;
}

// The SubLinks that can become joins.
List* candidates_in(Query* statement) {
  List* found = NIL;
  for_each_query(statement, [&](const Scope& scope) {
    const Query& query = *scope.query;
    if (!query.hasSubLinks || query.commandType != CMD_SELECT || query.rowMarks != NIL) return;
    exec::any_node(list_of({query.jointree->quals, has_rows_of_tables(query) ? query.targetList : NIL}),
                   [&](Node* node) {
                     if (can_become_join(node, scope)) found = lappend(found, node);
                     return false;
                   });
  });
  return found;
}

}  // namespace

Query* with_subqueries_as_joins(Query* statement) {
  List* subqueries = candidates_in(statement);
  if (subqueries == NIL) return nullptr;
  bool is_safe = true;
  for_each_query(statement, [&](const Scope& scope) { is_safe = is_safe && !could_lose_guard(scope, subqueries); });
  if (!is_safe) return nullptr;

  auto* copy = static_cast<Query*>(copyObjectImpl(statement));
  subqueries = candidates_in(copy);
  for_each_query(copy, [subqueries](const Scope& scope) {
    Query& query = *scope.query;
    if (!query.hasSubLinks || query.commandType != CMD_SELECT) return;
    Rewrite rewrite{&query, subqueries};
    query.jointree->quals = with_joins(query.jointree->quals, &rewrite);
    query.targetList = castNode(List, with_joins(as_node(query.targetList), &rewrite));
  });
  return copy;
}

}  // namespace colonnade::planner
