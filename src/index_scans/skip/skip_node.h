// The plan node of a loose index scan. It lies on a stock scan of a B-tree, and moves that scan past the rest of a
// group once it has returned the group's first row. Visibility, filters and locks thus stay the stock scan's work.
#pragma once

#include "pg/server.h"

extern "C" {
#include "nodes/extensible.h"
}

namespace colonnade::index_scans {

// For a path whose one child is the IndexPath, and whose private list holds the index's distinct columns.
extern const CustomPathMethods kSkipPathMethods;

void register_skip_node();

}  // namespace colonnade::index_scans
