// The rows of a query, for an export. Server-style.
#pragma once

#include "interchange/export/collector.h"

extern "C" {
#include "executor/execdesc.h"
}

namespace colonnade::interchange {

// Plans and starts it, under the active snapshot. `cursor_options` are the planner's.
QueryDesc* start_query(RawStmt* statement, const char* text, int cursor_options);

// Runs it to its end.
void collect_query(QueryDesc* query, Collector& collector);

}  // namespace colonnade::interchange
