#pragma once

#include "pg/server.h"

extern "C" {
#include "nodes/pathnodes.h"
}

namespace colonnade::planner {

// The same rows, for a node of `consumer`. PostgreSQL computes expressions above an Append in a Result node, which
// would break batches into rows, so a vector node takes its place.
Path* with_vector_projection(PlannerInfo* root, RelOptInfo* consumer, Path* input);

}  // namespace colonnade::planner
