// TABLESAMPLE for a moved partition, of which the planner would take every row. Server-style.
#pragma once

#include "pg/server.h"

extern "C" {
#include "nodes/pathnodes.h"
}

namespace colonnade::nodes {

// A condition that takes each row by a hash of its ctid. SYSTEM samples rows too, then, and not pages.
RestrictInfo* sampling_condition(PlannerInfo* root, const RelOptInfo* rel, const TableSampleClause* sample);

}  // namespace colonnade::nodes
