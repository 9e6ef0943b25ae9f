// One server tests a table's conditions by rising cost, and queries rely on that: `n <> 0 AND 100 / n > 5`. A condition
// that can fail must stay behind those before it, its guards, when some are rewritten or only some are sent.
#pragma once

#include "nodes/plan/subqueries.h"

namespace colonnade::nodes {

// In the order in which one server tests them. A copy of a condition keeps its place, whatever its clause becomes.
List* in_testing_order(PlannerInfo* root, List* conditions);

// Whether it can raise an error for some rows and not for others.
bool needs_guards(Expr* clause);

// `sent` are the forms in which the node gets the `written` conditions, in testing order. Returns them with each guard
// that the node might test too late repeated, in a CASE around what it guards.
List* with_guards(PlannerInfo* root, List* written, List* sent);

}  // namespace colonnade::nodes
