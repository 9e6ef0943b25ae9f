// Has a partition return its summary in the place of its rows, where it can.
#pragma once

#include "nodes/plan/summary.h"

namespace colonnade::nodes {

// These change the paths of a partition, which has all its others.
void summarize_on_node(PlannerInfo* root, RelOptInfo* rel, Summary& summary);
void summarize_here(PlannerInfo* root, RelOptInfo* rel, const Summary& summary);

}  // namespace colonnade::nodes
