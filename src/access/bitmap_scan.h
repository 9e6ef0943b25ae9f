// The rows of a TID bitmap.
#pragma once

#include "access/prefetch/page_stream.h"
#include "access/table_scan.h"

namespace colonnade::access {

// The access method's callback.
bool scan_bitmap_next_tuple(TableScanDesc scan, TupleTableSlot* slot, bool* recheck, uint64* lossy_pages,
                            uint64* exact_pages);

PrefetchCounts prefetch_counts_of(TableScanDesc scan);

void end_bitmap_scan(TableScan& scan);

}  // namespace colonnade::access
