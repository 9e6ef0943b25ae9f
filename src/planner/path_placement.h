// Has the scan of a table compute the paths that a query takes from its documents. Server-style.
//
// PostgreSQL would carry whole documents through joins and windows, and look into them at the end.
#pragma once

#include "pg/server.h"

extern "C" {
#include "nodes/pathnodes.h"
}

namespace colonnade::planner {

// These two are for a base relation whose indexes have just been looked up.
// A Var for each column of documents, if it is a colonnade table or a partitioned one.
List* document_columns_of(PlannerInfo* root, const RelOptInfo& rel);
void place_paths(PlannerInfo* root, const RelOptInfo& rel, const Var& column);

}  // namespace colonnade::planner
