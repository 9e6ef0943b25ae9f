#pragma once

#include "exec/aggregate/aggregate_plan.h"

extern "C" {
#include "nodes/pathnodes.h"
}

namespace colonnade::planner {

// A query's grouping sets, over the keys that `clauses` name. One set has them all if there are no others. `groupings`
// are its calls of GROUPING().
std::span<const exec::AggregatePlan::Set> sets_of(List* grouping_sets, List* clauses, bool is_grouped, List* groupings);

// The columns of the grouping's input, with each key marked as the nodes above do, for which it can be NULL.
List* with_nullable_keys(PlannerInfo* root, List* columns, std::span<const exec::AggregatePlan::Key> keys);

// Whether each key can be told from the other columns, and so be NULL by itself.
bool can_null_keys(List* keys, List* columns);

}  // namespace colonnade::planner
