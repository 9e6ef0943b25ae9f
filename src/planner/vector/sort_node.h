#pragma once

#include "exec/sort/full_sort.h"
#include "planner/vector/node.h"

namespace colonnade::planner {

// The input with fewer rows, for a consumer that wants only the first few with each value of the leading keys. Null if
// little could be dropped.
Path* with_first_rows(PlannerInfo* root, RelOptInfo* consumer, Path* input, const exec::SortPlan& wanted);

}  // namespace colonnade::planner
