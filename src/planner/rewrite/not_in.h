// `x NOT IN (subquery)` as an anti join. Unlike PostgreSQL's hashed subplan, that can spill and takes several columns
// by the vector. Only the NULLs on either side, which are usually few, are left to be compared with everything.
#pragma once

#include "planner/rewrite/scope.h"

namespace colonnade::planner {

// The subquery of a condition that has that form and allows it. Otherwise null.
SubLink* subquery_of_not_in(Node* condition, const Scope& scope);
// What takes the place of the whole condition, in a WHERE.
Node* as_anti_joins(SubLink& link);

}  // namespace colonnade::planner
