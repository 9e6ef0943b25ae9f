#pragma once

#include <memory>
#include <vector>

#include "exec/aggregate/accumulator.h"
#include "exec/spill/partition_store.h"
#include "vector/keys/key_index.h"

namespace colonnade::exec {

// A table of groups and their accumulators, within a limit of memory.
//
// When the table is full, all its groups move to a PartitionStore and it starts empty. In a parallel plan that store
// is shared, and every process empties its table into it at the end. The partitions are then merged one at a time,
// each by one process, and split again if they don't fit. Where no split is left, accumulators spill on their own.
class Grouping {
 public:
  // Without keys there is always one group.
  Grouping(PlanState& node, std::vector<Equality> keys, size_t memory_limit);

  Accumulator& add_accumulator(std::unique_ptr<Accumulator> accumulator);
  void set_memory_limit(size_t bytes) { memory_limit_ = bytes; }
  bool is_full() const;
  size_t key_count() const { return index_.key_count(); }
  const ColumnStore& key(size_t index) const { return index_.key(index); }
  uint32_t size() const { return size_; }

  // Must come before any input.
  void share(PartitionStore::Shared& shared, SharedFileSet& files);

  // Finds or adds the rows' groups, whose numbers hold until the next call.
  Groups locate(std::span<const Vector> keys, uint32_t rows, Arena& arena);
  void finish_input();

  // Fills the table with groups that are complete and that it has not held before. False if none are left. In a
  // parallel plan, all processes must have finished their input.
  bool load_finished_groups();
  // Back to the start, unshared.
  void reset();
  void release_memory();

 private:
  const uint32_t* look_up(std::span<const Vector> keys, uint32_t rows, Arena& arena);
  size_t accumulator_bytes() const;
  void make_room();
  void grow(uint32_t groups);
  void clear();
  void evict();
  void merge_partition(PartitionStore& store, uint32_t partition);

  PlanState& node_;
  size_t memory_limit_;
  KeyIndex index_;
  std::vector<std::unique_ptr<Accumulator>> accumulators_;
  uint32_t size_ = 0;

  bool complete_ = false;  // The table holds finished groups that nobody has seen.
  int level_ = 0;          // Of the store that the table's groups would move to.
  std::unique_ptr<PartitionStore> overflow_;
  std::vector<std::unique_ptr<PartitionStore>> unmerged_;  // A store's partitions come before those below it.
  PartitionStore::Reader reader_;
};

}  // namespace colonnade::exec
