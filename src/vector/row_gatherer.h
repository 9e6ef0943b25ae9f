#pragma once

#include <vector>

#include "vector/batch.h"
#include "vector/datums.h"

extern "C" {
#include "executor/tuptable.h"
}

namespace colonnade {

// Makes batches of copies of rows.
class RowGatherer {
 public:
  // Only `columns`, in ascending order, can be read from the batches.
  RowGatherer(TupleDesc descriptor, std::vector<int> columns);

  uint32_t size() const { return size_; }
  // What the toasted values stand for, in bytes.
  size_t expansion() const { return expansion_; }
  bool is_full() const { return size_ == kBatchRows || expansion_ + arena_.bytes() > byte_limit_; }

  // The last batch ends here.
  void start();
  // Server-style.
  void add(TupleTableSlot* slot);
  // There must be a row.
  Batch& finish();
  void release_memory() { arena_ = {}; }

 private:
  void start_builders();

  std::vector<int> columns_;
  std::vector<ValueType> types_;
  std::vector<VectorBuilder> builders_;
  std::vector<Vector> vectors_;
  uint32_t size_ = 0;
  size_t expansion_ = 0;
  size_t byte_limit_ = kExpansionBudget;
  bool heavy_ = false;
  ReadyBatch batch_;
  Arena arena_;
};

}  // namespace colonnade
