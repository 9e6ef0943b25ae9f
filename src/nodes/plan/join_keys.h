// Sends a node the keys of a small local table that its rows are joined with.
#pragma once

#include "nodes/plan/subqueries.h"

namespace colonnade::nodes {

// Adds conditions to a moved partition, before its size is estimated.
void filter_by_join_keys(PlannerInfo* root, RelOptInfo* rel);

}  // namespace colonnade::nodes
