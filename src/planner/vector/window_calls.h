// The calls of window functions, as the engine takes them.
#pragma once

#include "planner/vector/node.h"

namespace colonnade::planner {

// The call in the form of an aggregate's. EXPLAIN can show a WindowFunc only inside one of PostgreSQL's window nodes.
Aggref* as_aggregate_call(const WindowFunc& call);
// Gives all scan tuples that form.
void disguise_window_calls(PlannedStmt& statement);

// `columns` are those of the window's input. `may_stop_early` says that PostgreSQL might not get to every row.
bool has_vector_form(PlannerInfo* root, const WindowFunc& call, const WindowClause& window, List* columns,
                     bool may_stop_early);

// PostgreSQL keeps window functions out of workers, since two that compute the same rows could order ties differently.
// This is whether expressions may run there when each row is computed by only one.
bool is_safe_when_shared(PlannerInfo* root, List* expressions);

// How many rows of each partition a condition on these calls lets through at most, not counting ties. 0 for any number.
uint32_t rows_wanted_by(List* conditions, List* calls);

// Those that should be computed below the node, whose sort then counts their size and makes its blocks to match.
List* long_arguments_of(PlannerInfo* root, List* calls);

}  // namespace colonnade::planner
