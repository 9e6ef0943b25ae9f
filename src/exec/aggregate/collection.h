#pragma once

#include <deque>
#include <functional>

#include "exec/aggregate/accumulator.h"
#include "exec/aggregate/reduction.h"
#include "exec/spill/spool.h"

namespace colonnade::exec {

// The arguments of some reductions for all rows of a table's groups, in the order of their arrival. They are sorted by
// group, once for each order, and reduced, when a result is first wanted. After the arguments, a row has its group's
// number.
class Collection {
 public:
  Collection(PlanState& node, std::span<const ValueType> types, size_t memory_limit);

  int width() const { return width_; }
  // Returns its number.
  size_t add_reduction(Reduction reduction);

  void grow(uint32_t groups) { counts_.pad(groups, 0); }
  void add(std::span<const Vector> arguments, Groups groups, Arena& arena);
  // With what sorting them and the results will take.
  size_t bytes() const { return 2 * rows_.bytes() + rows_.size() * kSortBytesPerRow + counts_.bytes(); }
  // Moves the rows to a file. For a table that is too large and can't be split.
  void spill();
  // Passes on all rows, in their order and some at a time.
  void for_each_part(const std::function<void(const RowStore& rows)>& use);
  void clear();

  // How many groups from this one on may go in one batch. The input must have ended.
  uint32_t groups_for_batch(uint32_t first);
  // For groups of one such batch. They last until another is asked for.
  Vector results(size_t reduction, std::span<const uint32_t> groups, Arena& arena);

 private:
  struct Output {
    Output(Reduction own, PlanState& node, size_t memory_limit)
        : reduction(std::move(own)), results(node, memory_limit) {}

    Reduction reduction;
    Spool results;               // By group. Empty until they are wanted.
    std::vector<uint32_t> ends;  // Of each chunk's groups.
    ChunkBatch chunk;
    size_t loaded_chunk = SIZE_MAX;
  };

  size_t chunk_of(Output& output, uint32_t group);
  std::vector<Places> wanted_places(std::span<Output* const> outputs) const;
  void reduce_in_order(const std::vector<SortKey>& order);

  PlanState& node_;
  int width_;
  size_t memory_limit_;
  RowStore rows_;
  Spool spilled_;
  GrowingArray<uint64_t> counts_;  // Of each group's rows.
  std::deque<Output> outputs_;
};

}  // namespace colonnade::exec
