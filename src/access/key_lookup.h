#pragma once

#include "storage/row_number.h"
#include "vector/scan_source.h"

extern "C" {
#include "utils/relcache.h"
#include "utils/snapshot.h"
}

namespace colonnade::access {

// Appends, in their order, the numbers of all rows that a version with one of the keys may have. False if finding and
// reading those would take longer than allowed. Ordinary C++.
bool look_up_rows(Relation table, Snapshot snapshot, const KeyLookup& lookup, GrowingArray<storage::RowNumber>& rows);

}  // namespace colonnade::access
