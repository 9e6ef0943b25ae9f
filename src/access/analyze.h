// The sample for ANALYZE: the access method's callbacks.
#pragma once

#include "access/table_scan.h"

namespace colonnade::access {

bool scan_analyze_next_block(TableScanDesc scan, ReadStream* stream);
bool scan_analyze_next_tuple(TableScanDesc scan, TransactionId oldest_xmin, double* live_rows, double* dead_rows,
                             TupleTableSlot* slot);

}  // namespace colonnade::access
