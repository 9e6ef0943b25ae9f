// Feeds a table's rows to a new index: the access method's callbacks.
#pragma once

#include "pg/server.h"

extern "C" {
#include "access/tableam.h"
#include "catalog/index.h"
}

namespace colonnade::access {

double index_build_range_scan(Relation table, Relation index, IndexInfo* info, bool allow_sync, bool any_visible,
                              bool progress, BlockNumber first_block, BlockNumber block_count,
                              IndexBuildCallback callback, void* callback_state, TableScanDesc parallel_scan);

void index_validate_scan(Relation table, Relation index, IndexInfo* info, Snapshot snapshot, ValidateIndexState* state);

}  // namespace colonnade::access
