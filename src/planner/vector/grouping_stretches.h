#pragma once

#include "exec/aggregate/aggregate_plan.h"

extern "C" {
#include "nodes/pathnodes.h"
}

namespace colonnade::planner {

// For so many groups by these keys. Server-style.
exec::AggregatePlan::Stretches stretches_for(PlannerInfo* root, List* keys, double groups);

}  // namespace colonnade::planner
