// PostgreSQL tests a condition with a subquery after the cheaper ones on the same tables, and before any join with
// others. As a join, the subquery is free to move. That must not take a condition that can fail ahead of one that
// keeps the failing rows from it. Server-style.
#pragma once

#include "planner/rewrite/scope.h"

namespace colonnade::planner {

// Whether that could happen to a query's conditions if these SubLinks, anywhere in the statement, became joins.
bool could_lose_guard(const Scope& scope, const List* subqueries);

}  // namespace colonnade::planner
