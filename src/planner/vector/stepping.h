#pragma once

#include "pg/server.h"

extern "C" {
#include "nodes/pathnodes.h"
#include "nodes/plannodes.h"
}

namespace colonnade::planner {

// Whether a vector node above this input would get its rows one at a time, because the query may stop early and a
// condition in the input can fail outside a kernel. PostgreSQL's own nodes are several times faster at that.
bool comes_row_by_row(PlannerInfo* root, const RelOptInfo* input);

// Of one node of an expression: it can fail, and has no vector code.
bool needs_interpreter(Node* node);

// Whether a plan has many rows, and gives them to a write by the batch.
bool gives_whole_batches(const Plan& rows, const List* subplans);

}  // namespace colonnade::planner
