// A batch crosses a Gather as a tuple that has no attributes, but a chunk where they would be.
#pragma once

#include "exec/spill/chunk.h"
#include "pg/server.h"

extern "C" {
#include "nodes/execnodes.h"
}

namespace colonnade::exec {

// Among a CustomScan's flags: a vector node reads its rows from the Gather above it.
inline constexpr uint32 kPacksBatches = 1U << 31;

class BatchPacker {
 public:
  explicit BatchPacker(PlanState& node);

  void start(Batch& batch);
  void clear() { next_ = size_ = 0; }
  bool done() const { return next_ == size_; }
  // Some of the rows that are left.
  TupleTableSlot* next();

 private:
  PlanState& node_;
  TupleTableSlot* slot_;
  std::vector<Vector> columns_;
  uint32_t next_ = 0;
  uint32_t size_ = 0;
  GrowingArray<char> tuple_;
  Arena arena_;
};

// Null for a slot that holds a row. Raises no server error.
Batch* unpack(TupleTableSlot* slot, ChunkBatch& batch);

}  // namespace colonnade::exec
