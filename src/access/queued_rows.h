// The headers of the rows that an index scan by distance holds back until their turn.
//
// The executor queues a copy of such a row, and later puts only its values back in the slot. The header is found again
// by those values. Rows with the same values are at the same distance, so it doesn't matter which comes back first.
#pragma once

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

  explicit QueuedRows(IndexScanState& scan) : scan_(scan), run_(scan.ss.ps.ExecProcNodeReal) {}

  // Runs the node. A copy that is made at any other time is not for the queue.
  TupleTableSlot* run_scan();
  bool is_scanning() const { return is_scanning_; }
  Relation table() const { return scan_.ss.ss_currentRelation; }

  // Just before the executor queues it.
  void add(HeapTuple copy);
  // The row whose values have just come out of the queue into the slot.
  Row take(TupleTableSlot* slot);

 private:
  using RowsByValues = std::unordered_multimap<std::string, Row>;

  IndexScanState& scan_;
  ExecProcNodeMtd run_;
  bool is_scanning_ = false;
  RowsByValues rows_;
};

// For a scan of a colonnade table that has just been started.
void watch_queue(IndexScanState& scan);

}  // namespace colonnade::access
