// Expressions of a statement that is not planned yet. Server-style.
#pragma once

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

// The query behind a subquery, or a CTE that may be inlined. Its `query` is null for any other entry.
Scope source_of(const RangeTblEntry& entry, const Scope& scope);

// A column may stand for an expression, which the planner will put in its place: that of a virtual column, a view or a
// CTE. This looks through them, and into subqueries.
exec::Hazard hazard_in(const Scope& scope, void* expressions);

// Whether it may fail for values that a table would ordinarily hold.
inline bool is_risky(const Scope& scope, void* expressions) {
  return hazard_in(scope, expressions) > exec::Hazard::kHugeValues;
}

List* conjuncts_of(Node* condition);

}  // namespace colonnade::planner
