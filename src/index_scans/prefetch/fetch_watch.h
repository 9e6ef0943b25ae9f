// Watches an index scan's fetches, and reads ahead while they miss the buffer pool. Server-style.
//
// The server fetches, and announces rescans and the scan's end, through the scan's IndexFetchTableData. The watch takes
// that one's place and passes each call on. So it sees the rows that are dead or filtered out too, on any kind of
// table.
#pragma once

#include "index_scans/prefetch/table_prefetch.h"

extern "C" {
#include "nodes/execnodes.h"
}

namespace colonnade::index_scans {

// `direction` is the plan's.
void watch_fetches(IndexScanDesc scan, const ScanState& node, ScanDirection direction);

// Null unless the scan is watched, and has had reason to read ahead.
const TablePrefetch* prefetch_of(IndexScanDesc scan);

}  // namespace colonnade::index_scans
