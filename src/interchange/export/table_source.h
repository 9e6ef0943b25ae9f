// The rows of a table, for an export. Server-style.
#pragma once

#include "interchange/export/collector.h"
#include "interchange/export/query_source.h"
#include "pg/copy_table.h"

namespace colonnade::interchange {

// Reads the collector's columns under the active snapshot. Partitions are included, and other children are not.
void collect_table(const pg::CopyTable& table, Collector& collector);

// Starts a query for the same rows, which has just these columns.
QueryDesc* start_table_query(Relation table, std::span<const ExportColumn> columns);

}  // namespace colonnade::interchange
