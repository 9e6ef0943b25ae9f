// Lets a local partition do what its moved siblings do on their nodes, so that it too returns few rows. The Append
// above them takes rows one by one, since only that lets nodes work at the same time.
#pragma once

#include "nodes/plan/subqueries.h"

namespace colonnade::nodes {

// The outline's first outputs stand for those of the relation. Null if it can't be a subquery.
Path* local_stage_path(PlannerInfo* root, RelOptInfo* rel, const Query* outline);

void install_local_stage();

}  // namespace colonnade::nodes
