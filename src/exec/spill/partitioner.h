#pragma once

#include <memory>

#include "exec/spill/partition_store.h"
#include "vector/row_store.h"

namespace colonnade::exec {

// Sends rows to a PartitionStore. It gathers them first, so that each partition gets chunks of a good size.
class Partitioner {
 public:
  // `rows` is empty, and says which columns to keep.
  Partitioner(std::unique_ptr<PartitionStore> store, RowStore rows, size_t memory_limit)
      : store_(std::move(store)), rows_(std::move(rows)), memory_limit_(memory_limit) {}

  PartitionStore& store() { return *store_; }
  std::unique_ptr<PartitionStore> take_store() { return std::move(store_); }

  // `hashes` are those of all rows of the batch.
  void add(Batch& batch, Rows rows, const uint32_t* hashes) {
    constexpr uint32_t kEnoughRows = PartitionStore::kPartitions * kBatchRows * 7 / 8;
    if (rows.size == 0) return;
    Selection selection;
    rows_.append(selection.of(batch, rows));
    hashes_.append(rows.is_all() ? hashes : pick(hashes, rows.positions, rows.size, batch.arena()), rows.size);
    if (rows_.size() + kBatchRows > kEnoughRows || rows_.bytes() > memory_limit_) write_out();
  }

  // For a caller that is short of memory for a while.
  void hold_at_most(size_t bytes) {
    if (rows_.bytes() > bytes) write_out();
  }

  void finish() {
    write_out();
    store_->finish_writing();
    rows_ = rows_.without_rows();
    hashes_ = {};
  }

 private:
  void write_out() {
    store_->write({hashes_.data(), hashes_.size()}, [this](std::span<const uint32_t>& some, Arena& arena) {
      return rows_.gather(some = rows_.first_batch(some), arena);
    });
    store_->add_weight(rows_.bytes());
    rows_.clear();
    hashes_.clear();
  }

  std::unique_ptr<PartitionStore> store_;
  RowStore rows_;
  GrowingArray<uint32_t> hashes_;
  size_t memory_limit_;
};

}  // namespace colonnade::exec
