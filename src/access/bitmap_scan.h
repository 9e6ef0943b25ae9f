// The rows of a TID bitmap.
#pragma once

#include "access/prefetch/page_stream.h"
#include "access/table_scan.h"

namespace colonnade::access {

// Adds the callbacks, which differ between versions of the server.
void install_bitmap_scans(TableAmRoutine& routine);

PrefetchCounts prefetch_counts_of(TableScanDesc scan);

void end_bitmap_scan(TableScan& scan);

}  // namespace colonnade::access
