// Finds the inequalities in a join's conditions by which its build rows can be looked up.
#pragma once

#include "exec/join/range_index.h"
#include "planner/vector/node.h"

namespace colonnade::planner {

struct RangeBounds {
  std::span<const exec::RangeBound> bounds;  // At most two.
  List* operands = NIL;                      // Each one's probe expression, then its build expression.
};

RangeBounds find_range_bounds(PlannerInfo* root, List* conditions, const RelOptInfo* probe, const RelOptInfo* build);

}  // namespace colonnade::planner
