#pragma once

#include "exec/sort/full_sort.h"
#include "planner/vector/node.h"

namespace colonnade::planner {

// What exec::FirstRows would do to an input.
struct Dropping {
  double rows_left;
  Cost cost;
};
// Empty if it can drop nothing.
std::optional<Dropping> estimate_first_rows(PlannerInfo* root, const Path& input, const exec::SortPlan& wanted);

}  // namespace colonnade::planner
