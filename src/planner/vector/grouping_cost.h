#pragma once

#include "pg/server.h"

extern "C" {
#include "nodes/pathnodes.h"
}

namespace colonnade::planner {

// Of making so many groups of the input's rows by these keys, with these calls of aggregates.
Cost grouping_cost(PlannerInfo* root, List* keys, List* calls, const Path* input, double groups);

// For the aggregates with DISTINCT, in one grouping set.
double bytes_of_distinct_values(PlannerInfo* root, List* calls, double groups, double rows);

}  // namespace colonnade::planner
