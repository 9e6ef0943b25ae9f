// PostgreSQL computes a CTE that is read more than once in one process, and stores all its rows. Scans are so cheap
// here that running it for each reader, in parallel and with that reader's conditions, often costs less.

#include "planner/rewrite/rewrites.h"
#include "planner/rewrite/scope.h"
#include "planner/vector/node.h"

extern "C" {
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "utils/lsyscache.h"
}

namespace colonnade::planner {
namespace {

constexpr int kMaxReaders = 6;

// Whether a condition of this query could be passed down to a CTE.
bool reads_cte(const Query& query) {
  check_stack_depth();
  return query.hasSubLinks || std::ranges::any_of(items<RangeTblEntry>(query.rtable), [](const RangeTblEntry* entry) {
           return entry->rtekind == RTE_CTE || (entry->rtekind == RTE_SUBQUERY && reads_cte(*entry->subquery));
         });
}

// The planner keeps each branch of it a relation of its own.
bool is_grouped(const Query& query) {
  if (query.setOperations == nullptr) return query.groupClause != NIL;
  return std::ranges::all_of(items<RangeTblEntry>(query.rtable), [](const RangeTblEntry* branch) {
    return branch->rtekind != RTE_SUBQUERY || is_grouped(*branch->subquery);
  });
}

// The planner derives conditions on one table from an OR, and from an equality.
bool stays_above(Node* condition, const Scope& scope, const CommonTableExpr* cte) {
  if (!is_grouped(*castNode(Query, cte->ctequery)) || !IsA(condition, OpExpr) ||
      op_mergejoinable(castNode(OpExpr, condition)->opno, exprType(get_leftop(condition))))
    return false;
  const Bitmapset* tables = pull_varnos(nullptr, condition);
  int readers = 0;
  for (int index = -1; (index = bms_next_member(tables, index)) >= 0;)
    readers += cte_of(*rt_fetch(index, scope.query->rtable), scope) == cte ? 1 : 0;
  // Constants may take some of them away.
  const auto is_input = [](Node* node) { return IsA(node, Param) || IsA(node, SubLink); };
  return readers > 1 && !exec::any_node(condition, is_input);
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
