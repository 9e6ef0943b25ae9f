// Sorts any number of rows within a limit of memory. Rows that tie keep their order.
//
// Rows that fit are ordered by radix_sort(). Otherwise they go to a spool while a sample is taken, and from there into
// buckets, each of which is a stretch of the order. The buckets are then sorted in turn, in the same way. One that has
// no wanted place is never read.
#pragma once

#include "exec/sort/splitters.h"
#include "exec/spill/partition_store.h"
#include "exec/spill/spool.h"

namespace colonnade::exec {

class Sorter final : public BatchSource {
 public:
  // `rows` is empty, and says which columns to keep. `node` gets the count of bytes spilled.
  Sorter(PlanState& node, RowStore rows, std::span<const SortKey> keys, size_t memory_limit);

  const RowOrder& order() const { return order_; }

  void add(Batch& batch);
  void add_all(BatchSource& source);
  // Ends the input. Only the rows in these places are returned, and the list must last until then. Without keys, all
  // are.
  void sort(std::span<const Places> wanted = kAllPlaces);
  // The same for rows that someone else holds, in place of any input.
  void sort(const RowStore& rows, std::span<const Places> wanted);
  Batch* next() override;
  // Back to the start. It keeps its memory.
  void clear();

  bool has_spilled() const { return has_spilled_; }
  // No batch of so many of its rows is too large.
  uint32_t batch_rows() const { return batch_rows_; }
  // These three are for rows that were added and have not spilled.
  const RowStore& rows() const { return rows_; }
  std::span<const uint32_t> sorted_rows() const { return sorted_; }
  void rewind() { row_reader_.open(rows_, sorted_); }

 private:
  struct Level {
    std::unique_ptr<PartitionStore> buckets;
    uint64_t tied_buckets;
  };

  bool fits() const;
  void spool_rows();
  void sort_or_deal_out();
  bool open_next_bucket();
  Batch* wanted_part(Batch& batch);

  PlanState& node_;
  size_t memory_limit_;
  RowStore rows_;
  RowOrder order_;
  uint32_t batch_rows_ = kBatchRows;
  bool has_spilled_ = false;
  Spool spool_;
  std::optional<Splitters> splitters_;  // While the spool has rows.
  std::vector<Level> levels_;           // A level's buckets come before those that are left of the one below it.

  std::span<const Places> wanted_;
  uint64_t place_ = 0;  // Of the first row that has not been sorted or returned.
  std::span<const uint32_t> sorted_;
  Arena arena_;
  BatchSource* source_ = nullptr;
  RowStore::Reader row_reader_;
  Spool::Reader spool_reader_{spool_};
  PartitionStore::Reader bucket_reader_;
  Selection selection_;
};

}  // namespace colonnade::exec
