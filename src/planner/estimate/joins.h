// Corrects what PostgreSQL expects of joins on equalities, where it takes for independent what seldom is. Too few rows
// do far more harm than too many, since they lead to loops. Server-style.
#pragma once

#include "pg/server.h"

extern "C" {
#include "nodes/pathnodes.h"
}

namespace colonnade::planner {

// The planner remembers each condition's selectivity, and sizes every join from those. This fills them in, so it must
// come after the relations are sized, and before any is joined.
void estimate_joins(PlannerInfo* root);

}  // namespace colonnade::planner
