// A colonnade table as the source of a scan.
#pragma once

#include <memory>
#include <vector>

#include "vector/scan_source.h"

extern "C" {
#include "utils/snapshot.h"
}

namespace colonnade::access {

// The rows that an MVCC snapshot sees. Only `columns`, which ascend from 0, can be read. The source takes the predicate
// lock and counts the statistics of a sequential scan. The current memory context must outlive it. Ordinary C++.
// Its encoded batches and stretches are of the class storage::StoredBatch, and its splits are a SharedScanPosition.
std::unique_ptr<ScanSource> table_source(Relation table, Snapshot snapshot, const std::vector<int>& columns);

}  // namespace colonnade::access
