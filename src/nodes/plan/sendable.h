// Puts expressions into forms that postgres_fdw sends, and that mean on a node what they mean in this session.
#pragma once

#include "nodes/plan/subqueries.h"

namespace colonnade::nodes {

// What is fixed for the statement, such as now(), becomes a parameter, and functions of local time name the zone.
// Whatever has no such form stays as it is.
Expr* sendable(PlannerInfo* root, Expr* expression);

// Such as one of the user's, or one that depends on a locale.
bool calls_unsendable_function(Node* expression);
// For to_char() of a time, the start of the hour or the day, as a local time, if that gives the same text. Otherwise
// null.
Expr* formatted_period(Node* expression);

// Also puts them into the order in which they are tested.
void make_conditions_sendable(PlannerInfo* root, RelOptInfo* rel);

}  // namespace colonnade::nodes
