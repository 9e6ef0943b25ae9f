// What the scans of tables and of files have in common.
#pragma once

#include "exec/scan/table_scan.h"
#include "planner/vector/node.h"

namespace colonnade::planner {

// `work` is that of all processes together.
CustomPath* make_scan_path(const NodeKind& kind, RelOptInfo* rel, Cost startup, Cost work, int workers);

// Gives the plan its conditions, and says which may skip rows.
exec::ScanPlan plan_conditions(PlannerInfo* root, RelOptInfo* rel, List* clauses, CustomScan& plan);

// Those that it reads, and those that runtime filters are about. Ordinary C++.
void explain_columns(exec::Driver& driver, Explainer& out);

}  // namespace colonnade::planner
