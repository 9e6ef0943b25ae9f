#pragma once

#include "pg/server.h"

extern "C" {
#include "nodes/pathnodes.h"
}

namespace colonnade::planner {

// Above the partitions of a statement's target, PostgreSQL uses stand-ins for `ctid` and `tableoid`, which no custom
// node's scan tuple may have. Where all partitions have both, this puts the parent's own columns in their place. It
// must come before the joins are planned. Server-style.
void name_row_identity(PlannerInfo* root, RelOptInfo* target);

}  // namespace colonnade::planner
