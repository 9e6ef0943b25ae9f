// A path whose plan postgres_fdw has already made, for another query than the one at hand.
#pragma once

#include "nodes/plan/subqueries.h"

namespace colonnade::nodes {

// It costs what `model` does.
Path* ready_path(RelOptInfo* rel, ForeignScan* scan, const Path& model);

// Null for any other path.
ForeignScan* ready_scan(const ForeignPath& path, List* targets);

inline char*& statement_of(const ForeignScan& scan) { return castNode(String, linitial(scan.fdw_private))->sval; }

}  // namespace colonnade::nodes
