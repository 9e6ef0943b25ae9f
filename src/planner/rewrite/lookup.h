// A subquery such as (SELECT name FROM shop WHERE id = sale.shop) is an aggregate in disguise: any value of its rows,
// and an error if there are several. Server-style.
#pragma once

#include "exec/expr/nodes.h"

namespace colonnade::planner {

// Makes a subquery with one column and no aggregates into that. False if it can't be done.
bool aggregate_only_row(Query& subquery);

}  // namespace colonnade::planner
