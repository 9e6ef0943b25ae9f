#pragma once

#include "planner/vector/node.h"

namespace colonnade::planner {

// The table in whose order a path's rows come through vector joins, at least for long stretches, or null.
const RelOptInfo* ordering_table(const Path* path);

}  // namespace colonnade::planner
