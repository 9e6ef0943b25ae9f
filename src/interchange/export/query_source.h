// The rows of a query, for an export. Server-style.
#pragma once

#include "interchange/export/collector.h"

extern "C" {
#include "executor/execdesc.h"
#include "utils/tuplestore.h"
}

namespace colonnade::interchange {

// Plans and starts it, under the active snapshot. `cursor_options` are the planner's.
QueryDesc* start_query(RawStmt* statement, const char* text, int cursor_options);

// Runs it to its end.
void collect_query(QueryDesc* query, Collector& collector);

// Runs it to its end, and keeps the rows for collect_stored(), in a temporary file beyond work_mem.
Tuplestorestate* store_query(QueryDesc* query);
// For both, the collector may have only some of the columns.
void collect_row(TupleTableSlot* slot, Collector& collector);
void collect_stored(Tuplestorestate* rows, TupleDesc descriptor, Collector& collector);

}  // namespace colonnade::interchange
