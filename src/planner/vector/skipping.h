// How much of a table a scan can expect to skip.
#pragma once

#include "pg/server.h"

extern "C" {
#include "nodes/pathnodes.h"
}

namespace colonnade::planner {

// Whether row security, or a view with security_barrier, may keep some of the table's rows from the user.
bool hides_rows(PlannerInfo* root, RelOptInfo* rel);
// Whether the condition may be tested on bounds, which also cover those rows.
bool may_skip_by(PlannerInfo* root, RelOptInfo* rel, RestrictInfo* condition);

struct Skipping {
  double fraction_read = 1;  // Of the vectors.
  double selectivity = 1;    // Of the conditions that are tested on encoded columns.
  int encoded_tests = 0;
  List* other_conditions = NIL;
};

Skipping estimate_skipping(PlannerInfo* root, RelOptInfo* rel);

}  // namespace colonnade::planner
