#pragma once

#include "pg/server.h"

extern "C" {
#include "nodes/pathnodes.h"
}

namespace colonnade::planner {

// How many groups some expressions make of `rows` rows. PostgreSQL takes a function of a column to have as many values
// as the column, which for an hour of the day is far off, and would make a parallel plan look too dear.
double estimate_groups(PlannerInfo* root, List* keys, double rows);

}  // namespace colonnade::planner
