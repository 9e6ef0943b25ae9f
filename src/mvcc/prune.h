// Removes the versions that no one can see from a delta leaf, and freezes the rest for VACUUM.
//
// Readers copy what they need under the leaf's lock, so an exclusive lock is enough: no pin matters.
#pragma once

#include <cstdint>

#include "storage/row_header.h"
#include "storage/row_number.h"

extern "C" {
#include "access/heapam.h"
#include "commands/vacuum.h"
}

namespace colonnade::mvcc {

// One VACUUM's limits, and what it has done so far.
struct Freezing {
  explicit Freezing(const VacuumCutoffs& limits);

  // Freezes what it can of a header that is not dead, and raises `conflict_xid` to match. True if it changed.
  bool freeze(HeapTupleHeader header, TransactionId& conflict_xid);

  VacuumCutoffs cutoffs;
  HeapPageFreeze oldest_left;  // Its FreezePage fields are the oldest ids that stay in the table.
  uint64_t versions_removed = 0;
};

// The leaf is locked exclusively. True if it changed.
bool prune_leaf(Relation table, Buffer leaf, Freezing* freezing = nullptr);

// Prunes the locked leaf, unlocks it, and splits it if it is still short of `space` for `row`. The pin stays.
void make_room(Relation table, Buffer leaf, storage::RowNumber row, uint32_t space);

}  // namespace colonnade::mvcc
