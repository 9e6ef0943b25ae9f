// A table's size, for the server and for the planner: the access method's callbacks.
#pragma once

#include "pg/server.h"

extern "C" {
#include "common/relpath.h"
}

namespace colonnade::access {

// For the main fork, the larger of the virtual and the physical size, since BRIN ignores blocks past it. A tool that
// reads pages gets the physical size.
uint64 relation_size(Relation table, ForkNumber fork);

void relation_estimate_size(Relation table, int32* widths, BlockNumber* pages, double* rows, double* all_visible_share);

// Whether it has hardly ever had a row, whatever the estimate assumes of a new table.
bool is_nearly_empty(Relation table);

}  // namespace colonnade::access
