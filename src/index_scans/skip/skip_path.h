// Paths for a loose index scan of one table. Server-style.
#pragma once

#include "pg/server.h"

extern "C" {
#include "nodes/pathnodes.h"
}

namespace colonnade::index_scans {

// Adds to `orders` each list of pathkeys in which an index of the table can give the query's groups: first the
// distinct keys, in any order and direction, and then the keys that choose a group's row.
List* add_group_orders(PlannerInfo* root, RelOptInfo* table, List* orders);

// The cheapest loose scan that gives `target` in one of those orders, or null.
Path* cheapest_skip_path(PlannerInfo* root, RelOptInfo* table, List* order, PathTarget* target);

}  // namespace colonnade::index_scans
