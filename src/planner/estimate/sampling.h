// Statistics for a table that has been loaded and not yet analyzed. Server-style.
//
// Without them a join's order is a guess. So where a query joins or groups a large table, the columns that the planner
// asks about are sampled, and a small sample goes through ANALYZE's own code. A backend remembers the results.
#pragma once

#include "pg/server.h"

extern "C" {
#include "nodes/pathnodes.h"
}

namespace colonnade::planner {

void install_sampling();

// A row of pg_statistic for the caller to free. Null if the column has its own, or is not worth sampling.
HeapTuple sampled_statistics(PlannerInfo* root, const RelOptInfo& rel, AttrNumber number);

// The same for an access to a path of documents, or a cast of its text. Its Var has the table as relation 1.
HeapTuple sampled_statistics(PlannerInfo* root, const RelOptInfo& rel, Expr* value, Oid collation);
bool is_worth_sampling_paths(const PlannerInfo* root, const RelOptInfo& rel);

}  // namespace colonnade::planner
