// What a query's LIMIT says about the groups that it needs. Server-style.
#pragma once

#include "exec/aggregate/aggregate_plan.h"

extern "C" {
#include "nodes/pathnodes.h"
}

namespace colonnade::planner {

// For the grouping whose groups are the query's rows, one for each. `clauses` and `expressions` are those of its keys.
// Without ORDER BY any key's order will do, but then the grouping must run in one process, which alone knows its
// threshold.
exec::AggregatePlan::Limit limit_on_groups(PlannerInfo* root, List* clauses, List* expressions, const Path* input,
                                           double all_rows);

}  // namespace colonnade::planner
