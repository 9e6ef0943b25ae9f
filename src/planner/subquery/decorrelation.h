// PostgreSQL runs a subquery such as (SELECT avg(price) FROM sale WHERE product = other.product) once for each outer
// row, which without an index reads the table each time. A left join with the subquery grouped by `product` gives the
// same values and reads it once.
#pragma once

#include "pg/server.h"

extern "C" {
#include "nodes/parsenodes.h"
}

namespace colonnade::planner {

// A copy of the statement in which such subqueries are joins. Null if it has none.
Query* with_subqueries_as_joins(Query* statement);

}  // namespace colonnade::planner
