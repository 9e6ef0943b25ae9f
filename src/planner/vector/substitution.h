// Vector nodes that replace PostgreSQL's in a finished plan. The planner sorts in many places that no hook reaches: for
// windows, DISTINCT ON, merge joins and set operations.
#pragma once

#include "planner/vector/node.h"

namespace colonnade::planner {

// PostgreSQL's nodes take a few milliseconds for fewer.
inline constexpr double kLeastSubstitutedRows = 15'000;

void substitute_vector_nodes(PlannedStmt& statement);

// Makes EXPLAIN say why a sort or an aggregate above a vector node is one of PostgreSQL's.
void install_reasons_against();

// A node to stand in the place of one that only passes on its child's columns.
Substitution make_substitute(const NodeKind& kind, const Plan& original, List* details);

}  // namespace colonnade::planner
