#pragma once

#include <memory>
#include <vector>

#include "exec/aggregate/accumulator.h"
#include "exec/aggregate/aggregate_plan.h"
#include "exec/aggregate/collection.h"
#include "exec/spill/partition_store.h"
#include "vector/keys/key_index.h"

namespace colonnade::exec {

// A table of groups and their accumulators, within a limit of memory.
//
// When the table is full, all its groups move to a PartitionStore and it starts empty. In a parallel plan that store
// is shared, and every process empties its table into it at the end. The partitions are then merged one at a time,
// each by one process, and split again if they don't fit. Where no split is left, collections spill on their own.
//
// Where groups must go to the store anyway, a table in which few rows find their group is wasted work. The next few
// tablefuls then make a group of each row, and leave the finding to the merge.
//
// A chunk in the store has the keys, and then either the accumulators' states or the rows of one collection. With the
// states come the hashes, if a key is of bytes.
class Grouping {
 public:
  // Without keys there is always one group.
  Grouping(PlanState& node, std::vector<Equality> keys, size_t memory_limit);

  Accumulator& add_accumulator(std::unique_ptr<Accumulator> accumulator);
  Collection& add_collection(std::span<const ValueType> types);
  // Then it gives the same values however its rows are ordered or divided.
  bool merges_exactly() const;
  // Makes a table with the same accumulators of its groups, in place of the input. `key_places` says which of its keys
  // that one has. It must merge exactly, and finish its input first.
  void feed(Grouping& coarser, std::vector<size_t> key_places) {
    coarser_.push_back({&coarser, std::move(key_places)});
  }
  void expect_rows(double rows) { expected_rows_ = rows; }
  void partition_by(AggregatePlan::Stretches stretches) { stretches_ = stretches; }
  void set_memory_limit(size_t bytes) { memory_limit_ = bytes; }
  size_t memory_needed() const;
  bool is_full() const;
  bool has_evicted() const { return has_evicted_; }
  size_t key_count() const { return index_.key_count(); }
  const ColumnStore& key(size_t index) const { return index_.key(index); }
  uint32_t size() const { return size_; }

  // Must come before any input.
  void share(std::unique_ptr<PartitionStore> store) { overflow_ = std::move(store); }

  // Finds or adds the rows' groups, whose numbers hold until the next call.
  Groups locate(std::span<const Vector> keys, uint32_t rows, Arena& arena);
  // The same by stand-ins, whose values imply the keys'. `keys_of(rows)` is asked only for rows that have new ones.
  // Empty if they have too many combinations.
  using KeysOf = std::function<std::span<const Vector>(Rows rows)>;
  std::optional<Groups> locate_by(std::span<const Vector> stand_ins, const KeysOf& keys_of, Arena& arena);
  void finish_input();

  // Fills the table with groups that are complete and that it has not held before. False if none are left. In a
  // parallel plan, all processes must have finished their input.
  bool load_finished_groups();
  // How many of them, from this one on, may go in one batch.
  uint32_t groups_for_batch(uint32_t first);
  // It has never spilled, so that its groups can be loaded again.
  bool is_whole() const { return is_whole_; }
  void rewind() { has_unseen_groups_ = true; }
  // Back to the start, unshared.
  void reset();
  void release_memory();

 private:
  struct Coarser {
    Grouping* table;
    std::vector<size_t> key_places;
  };

  void prepare_for(uint32_t rows);
  Groups groups_of(const uint32_t* numbers, uint32_t rows);
  const uint32_t* look_up(std::span<const Vector> keys, uint32_t rows, Arena& arena);
  size_t accumulator_bytes() const;
  bool has_found_little() const;
  void make_room();
  void grow(uint32_t groups);
  void clear();
  size_t chunk_width() const;
  std::span<const uint32_t> partition_hashes(Arena& arena) const;
  void evict();
  void evict_rows(const RowStore& rows, int width, size_t first_column, std::span<const uint32_t> group_hashes);
  void feed_coarser_tables();
  Groups locate_merged(ChunkBatch& chunk);
  void merge(ChunkBatch& chunk);
  void merge_partition(PartitionStore& store, uint32_t partition);

  PlanState& node_;
  size_t memory_limit_;
  KeyIndex index_;
  DenseCache by_stand_ins_;
  std::vector<std::unique_ptr<Accumulator>> accumulators_;
  std::vector<std::unique_ptr<Collection>> collections_;
  std::vector<Coarser> coarser_;
  AggregatePlan::Stretches stretches_;
  uint32_t size_ = 0;

  uint64_t rows_located_ = 0;  // Since the table was empty.
  double expected_rows_ = 0;
  // The last rows belonged to none of the older groups, as when the input is ordered by a key.
  bool has_moved_on_ = false;
  int tables_without_search_ = 0;
  bool has_evicted_ = false;
  bool is_whole_ = false;
  bool has_unseen_groups_ = false;
  int level_ = 0;  // Of the store that the table's groups would move to.
  std::unique_ptr<PartitionStore> overflow_;
  std::vector<std::unique_ptr<PartitionStore>> unmerged_;  // A store's partitions come before those below it.
  PartitionStore::Reader reader_;
};

}  // namespace colonnade::exec
