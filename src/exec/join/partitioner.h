#pragma once

#include "exec/spill/partition_store.h"
#include "vector/row_store.h"

namespace colonnade::exec {

// Sends rows to a PartitionStore. It gathers them first, so that each partition gets chunks of a good size.
class Partitioner {
 public:
  // `rows` is empty, and says which columns to keep.
  Partitioner(PlanState& node, int level, RowStore rows, size_t memory_limit)
      : store_(node, level), rows_(std::move(rows)), memory_limit_(memory_limit) {}

  PartitionStore& store() { return store_; }

  // `hashes` are those of all rows of the batch.
  void add(Batch& batch, Rows rows, const uint32_t* hashes) {
    constexpr uint32_t kEnoughRows = PartitionStore::kPartitions * kBatchRows * 7 / 8;
    if (rows.size == 0) return;
    Selection selection;
    rows_.append(selection.of(batch, rows));
    uint32_t* kept = hashes_.extend(rows.size);
    for (uint32_t i = 0; i < rows.size; ++i) kept[i] = hashes[rows[i]];
    if (rows_.size() + kBatchRows > kEnoughRows || rows_.bytes() > memory_limit_) write_out();
  }

  void finish() {
    write_out();
    store_.finish_writing();
    rows_.retain({});
    hashes_ = {};
  }

 private:
  void write_out() {
    const auto columns = [this](std::span<const uint32_t> some, Arena& arena) { return rows_.gather(some, arena); };
    store_.write({hashes_.data(), hashes_.size()}, columns, rows_.batch_rows());
    rows_.clear();
    hashes_.clear();
  }

  PartitionStore store_;
  RowStore rows_;
  GrowingArray<uint32_t> hashes_;
  size_t memory_limit_;
};

}  // namespace colonnade::exec
