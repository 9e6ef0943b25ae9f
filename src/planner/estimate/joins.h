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
// What no one condition can stand for is corrected here, when a join has got its first paths.
void correct_join(PlannerInfo* root, RelOptInfo* joined, const RelOptInfo* outer, const RelOptInfo* inner,
                  const JoinPathExtraData& extra);

}  // namespace colonnade::planner
