// Takes from each partition only the rows that can be within the query's LIMIT.
#pragma once

#include "nodes/plan/subqueries.h"

namespace colonnade::nodes {

// These change the paths of a partition, which has all its others.
void limit_on_node(PlannerInfo* root, RelOptInfo* rel);
void limit_here(PlannerInfo* root, RelOptInfo* rel);

// Whether the query's LIMIT counts the rows of this partition's table.
bool is_limited(const PlannerInfo* root, const RelOptInfo& rel);

}  // namespace colonnade::nodes
