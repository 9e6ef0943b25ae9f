// Statistics for the values at the paths of documents, from a sample. Server-style.
//
// PostgreSQL asks for those of an expression only where an index has it. So the table gets one that serves no scan.
#pragma once

#include "pg/server.h"

extern "C" {
#include "nodes/pathnodes.h"
}

namespace colonnade::planner {

void install_path_statistics();
void offer_path_statistics(PlannerInfo* root, RelOptInfo* rel, const Var& column);

}  // namespace colonnade::planner
