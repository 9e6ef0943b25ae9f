#pragma once

#include "pg/server.h"

extern "C" {
#include "nodes/pathnodes.h"
}

namespace colonnade::planner {

// Whether a vector node above this input would get its rows one at a time, because the query may stop early and a
// condition in the input can fail outside a kernel. PostgreSQL's own nodes are several times faster at that.
bool comes_row_by_row(PlannerInfo* root, const RelOptInfo* input);

// Of one node of an expression: it can fail, and has no vector code.
bool needs_interpreter(Node* node);

}  // namespace colonnade::planner
