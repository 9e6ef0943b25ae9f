// The headers of the rows that an index scan by distance holds back until their turn.
//
// The executor queues a copy of such a row, and later puts only its values back in the slot. The header is found again
// by those values. Rows with the same values are at the same distance, so it doesn't matter which comes back first.
#pragma once

#include <optional>
#include <string>
#include <unordered_map>

#include "storage/row_header.h"

extern "C" {
#include "nodes/execnodes.h"
}

namespace colonnade::access {

class QueuedRows {
 public:
  struct Row {
    ItemPointerData tid;
    storage::RowHeader header;
  };

  explicit QueuedRows(const IndexScanState& scan) : scan_(scan) {}

  Relation table() const { return scan_.ss.ss_currentRelation; }

  // For each copy of a row that has just been fetched. One that was made for a node above is never asked for, since
  // the rows that are like it don't have to wait either.
  void add(HeapTuple copy);
  // The row whose values have just come out of the queue into the slot.
  std::optional<Row> take(TupleTableSlot* slot);

 private:
  using RowsByValues = std::unordered_multimap<std::string, Row>;

  const IndexScanState& scan_;
  RowsByValues rows_;
};

// For watch_plan(). Gives a QueuedRows to the slot of such a scan of a colonnade table, and is true for one.
bool watch_queue(PlanState* node);

}  // namespace colonnade::access
