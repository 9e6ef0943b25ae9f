// A subquery may depend on the outer row in any way. If it uses columns of only one table, it can instead depend on a
// row of their *domain*, which is their distinct values, and on the outer row only by equality with that:
//
//   SELECT f(x) FROM t WHERE t.x < outer.y
//   SELECT f(x) FROM t, (SELECT DISTINCT y FROM outer_table) domain WHERE t.x < domain.y AND domain.y = outer.y
#pragma once

#include "planner/rewrite/scope.h"

namespace colonnade::planner {

// For the subquery of an aggregate or of EXISTS: such a query, in the second case one that counts the domain's rows for
// which it holds. Null if it would not give the same value.
Query* with_domain(const Query& subquery, const Scope& outer);

}  // namespace colonnade::planner
