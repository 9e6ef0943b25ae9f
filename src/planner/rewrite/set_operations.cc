// UNION, INTERSECT and EXCEPT are groupings of both sides' rows, which the vector engine can spill and share among
// processes. `a EXCEPT b` becomes
//
//   SELECT columns FROM (SELECT *, 1 AS side FROM a UNION ALL SELECT *, -1 FROM b) GROUP BY columns HAVING min(side) >
//   0
//
// With ALL, generate_series() repeats each group's row.

#include <functional>
#include <utility>

#include "planner/rewrite/queries.h"
#include "planner/rewrite/rewrites.h"
#include "planner/rewrite/scope.h"
#include "planner/vector/cost.h"

extern "C" {
#include "catalog/pg_type_d.h"
#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_coerce.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteManip.h"
#include "utils/fmgroids.h"
}

namespace colonnade::planner {
namespace {

using exec::as_node;
using exec::call_of;
using exec::items;

constexpr const char* kCopyName = "colonnade copy";

template <class Test>
bool any_operation(Node* node, Test test) {
  if (!IsA(node, SetOperationStmt)) return false;
  check_stack_depth();
  const SetOperationStmt& operation = *castNode(SetOperationStmt, node);
  return test(operation) || any_operation(operation.larg, test) || any_operation(operation.rarg, test);
}

bool only_appends(const SetOperationStmt& operation) { return operation.op == SETOP_UNION && operation.all; }

bool reads_itself(Node* node, void* /*context*/) {
  if (node == nullptr) return false;
  if (IsA(node, RangeTblEntry)) return castNode(RangeTblEntry, node)->self_reference;
  if (IsA(node, Query))
    return query_tree_walker_impl(castNode(Query, node), reads_itself, nullptr, QTW_EXAMINE_RTES_BEFORE);
  return expression_tree_walker_impl(node, reads_itself, nullptr);
}

bool can_be_grouped(const Scope& scope) {
  constexpr int kMaxInputs = 16;
  Query& query = *scope.query;
  const auto is_unfit = [](const SetOperationStmt& operation) {
    return operation.colTypes == NIL || list_member_oid(operation.colTypes, RECORDOID) ||
           !std::ranges::all_of(items<SortGroupClause>(operation.groupClauses), &SortGroupClause::hashable);
  };
  const auto is_input = [](const RangeTblEntry* entry) { return entry->rtekind == RTE_SUBQUERY; };
  return any_operation(query.setOperations, std::not_fn(only_appends)) &&
         !any_operation(query.setOperations, is_unfit) && list_length(query.rtable) <= kMaxInputs &&
         std::ranges::all_of(items<RangeTblEntry>(query.rtable), is_input) && may_read_our_tables(scope) &&
         !reads_itself(as_node(&query), nullptr);
}

// PostgreSQL then tests a condition of the query above only on the result, and not on the rows that it is made of.
bool keeps_conditions_out(const Query& query) {
  const List* types = castNode(SetOperationStmt, query.setOperations)->colTypes;
  const auto has_other_type = [types](const TargetEntry* output) {
    return !output->resjunk && exprType(as_node(output->expr)) != list_nth_oid(types, output->resno - 1);
  };
  return any_operation(query.setOperations, [](const SetOperationStmt& one) { return one.op == SETOP_EXCEPT; }) ||
         std::ranges::any_of(items<RangeTblEntry>(query.rtable), [&](const RangeTblEntry* input) {
           return std::ranges::any_of(items<TargetEntry>(input->subquery->targetList), has_other_type);
         });
}

// `depth` counts the queries from the one with the operations down to the one that is made.
class Grouper {
 public:
  explicit Grouper(List* inputs) : inputs_(inputs) {}

  Query* query_for(Node* node, int depth) const {
    if (IsA(node, RangeTblRef)) {
      Query* input = rt_fetch(castNode(RangeTblRef, node)->rtindex, inputs_)->subquery;
      IncrementVarSublevelsUp(as_node(input), depth - 1, 1);
      return input;
    }
    const SetOperationStmt& operation = *castNode(SetOperationStmt, node);
    return only_appends(operation) ? both_sides(operation, depth) : groups_of(operation, depth);
  }

 private:
  Query* one_side(const SetOperationStmt& operation, Node* input, int side, int depth) const {
    Query* query = select_from(query_for(input, depth + 1));
    for (int i = 0; i < list_length(operation.colTypes); ++i) {
      Node* value = coerce_to_common_type(nullptr, as_node(column_of_subquery(*query, i)),
                                          list_nth_oid(operation.colTypes, i), "UNION/INTERSECT/EXCEPT");
      const Oid collation = list_nth_oid(operation.colCollations, i);
      if (exprCollation(value) != collation)
        value = applyRelabelType(value, exprType(value), exprTypmod(value), collation, COERCE_IMPLICIT_CAST, -1, false);
      add_output(*query, value);
    }
    if (operation.op != SETOP_UNION) add_output(*query, integer_constant(side), "side");
    return query;
  }

  Query* both_sides(const SetOperationStmt& operation, int depth) const {
    Query* query = make_select();
    SetOperationStmt* append = makeNode(SetOperationStmt);
    append->op = SETOP_UNION;
    append->all = true;
    append->larg = reference_to(add_subquery(*query, one_side(operation, operation.larg, 1, depth + 1)));
    append->rarg = reference_to(add_subquery(*query, one_side(operation, operation.rarg, -1, depth + 1)));
    for (int i = 0; i < list_length(rt_fetch(1, query->rtable)->subquery->targetList); ++i) {
      Var* column = column_of_subquery(*query, i);
      column->vartypmod = i < list_length(operation.colTypmods) ? list_nth_int(operation.colTypmods, i) : -1;
      append->colTypes = lappend_oid(append->colTypes, column->vartype);
      append->colTypmods = lappend_int(append->colTypmods, column->vartypmod);
      append->colCollations = lappend_oid(append->colCollations, column->varcollid);
      add_output(*query, column, i < list_length(operation.colTypes) ? "column" : "side");
    }
    query->setOperations = as_node(append);
    return query;
  }

  Query* groups_of(const SetOperationStmt& operation, int depth) const {
    Query* query = select_from(both_sides(operation, depth + 1));
    const int width = list_length(operation.colTypes);
    const auto side = [&] { return &column_of_subquery(*query, width)->xpr; };
    const bool mixes_sides = operation.op == SETOP_INTERSECT || (operation.op == SETOP_EXCEPT && operation.all);
    for (int i = 0; i < width; ++i) {
      Var* column = column_of_subquery(*query, i);
      // Of equal values that look different, it is the left side's that are returned.
      Aggref* left_value = aggregate_call(F_ANY_VALUE, column->vartype, &column->xpr);
      if (mixes_sides) left_value->aggfilter = call_of(F_INT4GT, BOOLOID, {side(), integer_constant(0)});
      add_output(*query, mixes_sides && !is_told_by_equality(column->vartype, column->vartypmod, column->varcollid)
                             ? &left_value->xpr
                             : &column->xpr);
    }
    if (operation.op != SETOP_UNION) choose_groups(operation, *query, side);
    for (int i = 0; i < width; ++i) {
      TargetEntry* key = items<TargetEntry>(query->targetList)[i];
      if (!IsA(key->expr, Var)) (key = add_output(*query, column_of_subquery(*query, i)))->resjunk = true;
      SortGroupClause* clause = copy_of_node(items<SortGroupClause>(operation.groupClauses)[i]);
      clause->tleSortGroupRef = key->ressortgroupref = i + 1;
      query->groupClause = lappend(query->groupClause, clause);
    }
    return query;
  }

  template <class Side>
  static void choose_groups(const SetOperationStmt& operation, Query& query, Side side) {
    const auto of_sides = [&](Oid function, Oid type) { return &aggregate_call(function, type, side())->xpr; };
    query.hasAggs = true;
    if (operation.op == SETOP_INTERSECT) {
      query.havingQual =
          as_node(call_of(F_INT4LT, BOOLOID, {of_sides(F_MIN_INT4, INT4OID), of_sides(F_MAX_INT4, INT4OID)}));
    } else if (operation.all) {
      query.havingQual = as_node(call_of(F_INT8GT, BOOLOID, {of_sides(F_SUM_INT4, INT8OID), bigint_constant(0)}));
    } else {
      query.havingQual = as_node(call_of(F_INT4GT, BOOLOID, {of_sides(F_MIN_INT4, INT4OID), integer_constant(0)}));
    }
    if (!operation.all) return;
    Expr* copies = of_sides(F_SUM_INT4, INT8OID);
    if (operation.op == SETOP_INTERSECT) {
      Expr* paired = call_of(F_INT8MI, INT8OID,
                             {&aggregate_call(F_COUNT_, INT8OID, nullptr)->xpr, call_of(F_INT8ABS, INT8OID, {copies})});
      copies = call_of(F_INT8DIV, INT8OID, {paired, bigint_constant(2)});
    }
    Expr* series = call_of(F_GENERATE_SERIES_INT8_INT8, INT8OID, {bigint_constant(1), copies});
    castNode(FuncExpr, series)->funcretset = query.hasTargetSRFs = true;
    add_output(query, series, kCopyName);
  }

  List* inputs_;
};

}  // namespace

// The planner takes a series of unknown length to have a thousand values.
void estimate_set_operation(const Query& query, RelOptInfo& paths) {
  const auto is_copy = [](const TargetEntry* output) {
    return output->resname != nullptr && strcmp(output->resname, kCopyName) == 0;
  };
  if (!query.hasTargetSRFs || std::ranges::none_of(items<TargetEntry>(query.targetList), is_copy)) return;
  for (Path* path : items<Path>(list_concat_copy(paths.pathlist, paths.partial_pathlist))) {
    if (!IsA(path, ProjectSetPath)) continue;
    const Path& groups = *castNode(ProjectSetPath, path)->subpath;
    path->rows = groups.rows;
    path->total_cost = groups.total_cost + groups.rows * cpu_tuple_cost;
  }
}

void group_set_operations(Query* statement, Choice& choice) {
  constexpr double kLeastTime = 1'500'000;
  for_each_query(statement, [&](const Scope& scope) {
    Query& query = *scope.query;
    if (query.setOperations == nullptr || !can_be_grouped(scope) ||
        !choice.takes(choice.written_cost > nanoseconds(kLeastTime)))
      return;
    const bool is_fenced = keeps_conditions_out(query);
    Query* groups = Grouper(std::exchange(query.rtable, NIL)).query_for(std::exchange(query.setOperations, nullptr), 1);
    if (is_fenced) groups->limitOffset = as_node(bigint_constant(0));
    query.jointree = makeFromExpr(lappend(NIL, reference_to(add_subquery(query, groups))), nullptr);
    for (const TargetEntry* output : items<TargetEntry>(query.targetList)) {
      Var* column = castNode(Var, output->expr);
      column->varno = static_cast<int>(column->varnosyn = 1);
    }
  });
}

}  // namespace colonnade::planner
