// Vector nodes that replace PostgreSQL's in a finished plan. The planner sorts in many places that no hook reaches: for
// merge joins and sorted groupings, for instance.
#pragma once

#include "planner/vector/node.h"

namespace colonnade::planner {

// PostgreSQL's nodes take a few milliseconds for fewer.
inline constexpr double kLeastSubstitutedRows = 15'000;

// Without `may_substitute`, it changes only what is below a vector node.
void finish_vector_plan(PlannedStmt& statement, bool may_substitute);

// Makes EXPLAIN say why a sort or an aggregate above a vector node is one of PostgreSQL's.
void install_reasons_against();

// A node to stand in the place of another, with its costs and its expressions, whose Vars are taken for the columns of
// `child`. That may be null, and the scan tuple is then still empty.
CustomScan* make_substitute(const NodeKind& kind, const Plan& original, Plan* child, List* details);
// A node with the same columns as its child, and no conditions.
Plan* put_on_top(const NodeKind& kind, Plan* child, List* details);
// Whether the child's columns and the original's expressions allow that.
bool can_substitute(const Plan& original, const Plan* child);
// Makes the Vars refer to the scan tuple.
List* over_scan_tuple(List* expressions);

}  // namespace colonnade::planner
