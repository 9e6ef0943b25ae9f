// The rows of a table, for an export. Server-style.
#pragma once

#include "interchange/export/collector.h"
#include "interchange/statement/copy_table.h"

namespace colonnade::interchange {

// Reads the collector's columns under the active snapshot. Partitions are included, and other children are not.
void collect_table(const CopyTable& table, Collector& collector);

}  // namespace colonnade::interchange
