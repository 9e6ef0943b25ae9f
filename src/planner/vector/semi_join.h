// Nothing in a query can name a column of a semi join's subquery. But the planner takes equal columns for one, and may
// join or sort by the subquery's. PostgreSQL's nodes have it from the row that matched, and ours don't keep that row.
#pragma once

#include <optional>

#include "pg/server.h"

extern "C" {
#include "nodes/pathnodes.h"
}

namespace colonnade::planner {

// For each output of the join that comes from `subquery`: a list of it and an equal column of the other side. Empty if
// one has none.
std::optional<List*> find_stand_ins(const RelOptInfo& joined, const RelOptInfo& subquery, List* restrictions);

}  // namespace colonnade::planner
