#pragma once

#include "pg/server.h"

extern "C" {
#include "nodes/pathnodes.h"
}

namespace colonnade::planner {

// A query's grouping sets, each as a list of places among the `clauses`. One set has them all if there are no others.
List* sets_of(List* grouping_sets, List* clauses);

// What the calls of GROUPING() give for one of those sets.
List* grouping_values(List* calls, const List* set, List* clauses);

// The columns of the grouping's input, with each key marked as the nodes above do, for which it can be NULL.
List* with_nullable_keys(PlannerInfo* root, List* columns, const List* key_columns);

// Whether each key can be told from the other columns, and so be NULL by itself.
bool can_null_keys(List* keys, List* columns);

}  // namespace colonnade::planner
