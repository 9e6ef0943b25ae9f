#pragma once

#include "pg/server.h"

extern "C" {
#include "commands/vacuum.h"
}

namespace colonnade::planner {

// As pg_statistic would have it, but for the numbers of its table and its column. Server-style.
HeapTuple row_of_statistics(const VacAttrStats& statistics);

}  // namespace colonnade::planner
