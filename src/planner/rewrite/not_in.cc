#include "planner/rewrite/not_in.h"

#include "planner/rewrite/queries.h"
#include "planner/vector/node.h"

extern "C" {
#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"
#include "rewrite/rewriteManip.h"
#include "utils/lsyscache.h"
}

namespace colonnade::planner {
namespace {

Expr* is_not_false(Node* condition) {
  BooleanTest* test = makeNode(BooleanTest);
  test->arg = reinterpret_cast<Expr*>(condition);
  test->booltesttype = IS_NOT_FALSE;
  return &test->xpr;
}

Node* with_columns_for_parameters(Node* node, void* query) {
  if (node != nullptr && IsA(node, Param) && castNode(Param, node)->paramkind == PARAM_SUBLINK)
    return as_node(column_of_subquery(*static_cast<Query*>(query), castNode(Param, node)->paramid - 1));
  return expression_tree_mutator_impl(node, with_columns_for_parameters, query);
}

// NOT EXISTS (SELECT FROM subquery WHERE condition), which may be null, and is written as in the link's test.
Expr* no_row_with(const SubLink& link, const void* condition) {
  Query* rows = copy_of_node(castNode(Query, link.subselect));
  IncrementVarSublevelsUp(as_node(rows), 1, 1);
  Query* query = select_from(rows);
  Node* inner = as_node(copyObjectImpl(condition));
  IncrementVarSublevelsUp(inner, 1, 0);
  query->jointree->quals = with_columns_for_parameters(inner, query);
  return make_notclause(exists(query));
}

}  // namespace

SubLink* subquery_of_not_in(Node* condition, const Scope& scope) {
  Node* negated = is_notclause(condition) ? as_node(get_notclausearg(condition)) : nullptr;
  if (negated == nullptr || !IsA(negated, SubLink) || castNode(SubLink, negated)->subLinkType != ANY_SUBLINK)
    return nullptr;
  SubLink* link = castNode(SubLink, negated);
  const auto is_key = [](Node* test) {
    if (!IsA(test, OpExpr)) return false;
    const OpExpr& comparison = *castNode(OpExpr, test);
    Node* value = items<Node>(comparison.args)[0];
    return op_strict(comparison.opno) && op_hashjoinable(comparison.opno, exprType(value)) &&
           !type_is_rowtype(exprType(value)) && contain_var_clause(value) && !checkExprHasSubLink(value);
  };
  const Scope rows{castNode(Query, link->subselect), &scope};
  const bool is_fit = std::ranges::all_of(items<Node>(conjuncts_of(link->testexpr)), is_key) &&
                      !refers_outwards(rows.query) && may_read_our_tables(rows) && is_repeatable(rows) &&
                      !is_risky(scope, link);
  return is_fit ? link : nullptr;
}

Node* as_anti_joins(SubLink& link) {
  List* values_are_known = NIL;
  List* row_has_null = NIL;
  for (const OpExpr* test : items<OpExpr>(conjuncts_of(link.testexpr))) {
    values_are_known = lappend(values_are_known, exec::null_test(items<Expr>(test->args)[0], IS_NOT_NULL));
    row_has_null = lappend(row_has_null, exec::null_test(items<Expr>(test->args)[1], IS_NULL));
  }
  // With one column, a NULL on one side might equal any row of the other.
  const bool has_one_column = list_length(row_has_null) == 1;
  void* may_equal = has_one_column
                        ? linitial(row_has_null)
                        : make_andclause(list_of({make_orclause(row_has_null), is_not_false(link.testexpr)}));
  Expr* for_unknown_values = has_one_column ? no_row_with(link, nullptr) : make_notclause(&copy_of_node(&link)->xpr);
  return as_node(
      make_andclause(list_of({no_row_with(link, link.testexpr), no_row_with(link, may_equal),
                              make_orclause(list_of({make_ands_explicit(values_are_known), for_unknown_values}))})));
}

}  // namespace colonnade::planner
