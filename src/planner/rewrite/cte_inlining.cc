// PostgreSQL computes a CTE that is read more than once in one process, and stores all its rows. Scans are so cheap
// here that running it for each reader, in parallel and with that reader's conditions, often costs less.

#include "planner/rewrite/rewrites.h"
#include "planner/rewrite/scope.h"
#include "planner/vector/node.h"

extern "C" {
#include "optimizer/optimizer.h"
#include "utils/lsyscache.h"
}

namespace colonnade::planner {
namespace {

constexpr int kMaxReaders = 6;

// The planner keeps each branch of it a relation of its own.
bool is_grouped(const Query& query) {
  if (query.setOperations == nullptr) return query.groupClause != NIL;
  return std::ranges::all_of(items<RangeTblEntry>(query.rtable), [](const RangeTblEntry* branch) {
    return branch->rtekind != RTE_SUBQUERY || is_grouped(*branch->subquery);
  });
}

// Whatever constants it has, the planner can't simplify these out of an expression.
Bitmapset* tables_that_stay_in(Node* node) {
  check_stack_depth();
  if (IsA(node, Var)) return pull_varnos(nullptr, node);
  if (IsA(node, CaseExpr))
    return tables_that_stay_in(as_node(items<CaseWhen>(castNode(CaseExpr, node)->args)[0]->expr));
  const auto is_null = [](Node* part) { return IsA(part, Const) && castNode(Const, part)->constisnull; };
  Bitmapset* tables = nullptr;
  for (Node* operand : items<Node>(IsA(node, OpExpr) ? castNode(OpExpr, node)->args : NIL)) {
    if (!IsA(operand, CaseExpr) && exec::any_node(operand, is_null)) return nullptr;
    tables = bms_join(tables, tables_that_stay_in(operand));
  }
  return tables;
}

// The planner derives conditions on one table from an OR, and from an equality.
bool stays_above(Node* condition, const Scope& scope, const CommonTableExpr* cte) {
  if (!is_grouped(*castNode(Query, cte->ctequery)) || !IsA(condition, OpExpr) ||
      op_mergejoinable(castNode(OpExpr, condition)->opno, exprType(get_leftop(condition))))
    return false;
  const auto is_unfit = [&](Node* node) {
    if (IsA(node, Var)) return cte_of(*scope.entry_of(*castNode(Var, node)), scope) != cte;
    return IsA(node, Param) || IsA(node, SubLink);
  };
  return !exec::any_node(condition, is_unfit) && bms_num_members(tables_that_stay_in(condition)) > 1;
}

// It could be tested before the CTE's own conditions.
bool meets_risky_condition(Query* statement, const CommonTableExpr* cte) {
  bool found = false;
  for_each_query(statement, [&](const Scope& scope) {
    const Query& query = *scope.query;
    if (found || !(is_risky(scope, query.jointree) || is_risky(scope, query.havingQual)) || !reads_cte(query)) return;
    found = is_risky(scope, list_of({query.jointree->fromlist, query.havingQual})) ||
            std::ranges::any_of(items<Node>(conjuncts_of(query.jointree->quals)), [&](Node* condition) {
              return is_risky(scope, condition) && !stays_above(condition, scope, cte);
            });
  });
  return found;
}

}  // namespace

void inline_ctes(Query* statement, Choice& choice) {
  for_each_query(statement, [&](const Scope& scope) {
    for (CommonTableExpr* cte : items<CommonTableExpr>(scope.query->cteList)) {
      if (cte->cterecursive || cte->ctematerialized != CTEMaterializeDefault || cte->cterefcount < 2 ||
          cte->cterefcount > kMaxReaders)
        continue;
      // One that reads another could be copied any number of times.
      const Scope body{castNode(Query, cte->ctequery), &scope};
      if (reads_cte(*body.query) || !may_read_our_tables(body) || !is_repeatable(body) ||
          is_risky(body, body.query->targetList))
        continue;
      if (!meets_risky_condition(statement, cte) && choice.takes()) cte->ctematerialized = CTEMaterializeNever;
    }
  });
}

}  // namespace colonnade::planner
