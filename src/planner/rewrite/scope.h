// Expressions of a statement that is not planned yet. Server-style.
#pragma once

#include <algorithm>

#include "exec/expr/traits.h"

extern "C" {
#include "nodes/parsenodes.h"
}

namespace colonnade::planner {

// A query, within those around it.
struct Scope {
  Query* query;
  const Scope* outer;

  const Scope& up(Index levels) const { return levels == 0 ? *this : outer->up(levels - 1); }
  RangeTblEntry* entry_of(const Var& column) const;
};

// Null for any other kind of entry.
const CommonTableExpr* cte_of(const RangeTblEntry& entry, const Scope& scope);
// The query behind a subquery or a CTE. Its `query` is null for any other entry, and for a recursive one.
Scope definition_of(const RangeTblEntry& entry, const Scope& scope);
// The query behind a subquery, or a CTE that may be inlined. Its `query` is null for any other entry.
Scope source_of(const RangeTblEntry& entry, const Scope& scope);

// A column may stand for an expression, which the planner will put in its place: that of a virtual column, a view or a
// CTE. This looks through them, and into subqueries.
exec::Hazard hazard_in(const Scope& scope, void* expressions);

// Whether it may fail for values that a table would ordinarily hold.
inline bool is_risky(const Scope& scope, void* expressions) {
  return hazard_in(scope, expressions) > exec::Hazard::kHugeValues;
}

// Two runs of it within a statement give the same rows.
bool is_repeatable(const Scope& scope);
// Whether it may, itself or in a subquery.
bool reads_cte(const Query& query);
// Whether it, or a query that it reads, may have a colonnade table.
bool may_read_our_tables(const Scope& scope);
// Whether something in it is a column or an aggregate of a query that is so many levels further out, or more.
bool refers_outwards(void* tree, Index levels = 1);

List* conjuncts_of(Node* condition);

// Calls `visit(scope)` for each query of a statement that has aggregates or DISTINCT ON, or has or reads subqueries.
// Inner ones come first.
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
      if (!scope.query->hasAggs && !scope.query->hasDistinctOn && !scope.query->hasSubLinks &&
          scope.query->cteList == NIL &&
          std::ranges::none_of(exec::items<RangeTblEntry>(scope.query->rtable), is_query))
        return false;
      Walk inner{outer.visit, &scope};
      query_tree_walker_impl(scope.query, step, &inner, 0);
      outer.visit(scope);
      return false;
    }
  } walk{visit, nullptr};
  Walk::step(exec::as_node(statement), &walk);
}

bool is_on_another_server(const RangeTblEntry& entry);

}  // namespace colonnade::planner
