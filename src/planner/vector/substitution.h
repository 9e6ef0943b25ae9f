// Vector nodes that replace PostgreSQL's in a finished plan. The planner sorts in many places that no hook reaches: for
// windows, DISTINCT ON, merge joins and set operations.
#pragma once

#include "planner/vector/node.h"

namespace colonnade::planner {

// PostgreSQL's nodes take a few milliseconds for fewer.
inline constexpr double kLeastSubstitutedRows = 15'000;

void substitute_vector_nodes(PlannedStmt& statement);

// One for each kind of node that may be replaced. Null leaves it as it is.
// `consumer` is null, or a Unique or WindowAgg that takes the sort's rows.
Plan* substitute_for_sort(Sort& sort, Plan* consumer);
Plan* substitute_for_distinct(Agg& distinct);

// A node to stand in the place of one that only passes on its child's columns. Null if there can be none.
Plan* make_substitute(const NodeKind& kind, const Plan& original, List* details);

}  // namespace colonnade::planner
