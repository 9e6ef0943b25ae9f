// The states of any accumulator over frames, at a cost of log n for each.
//
// Frames that are short, or that don't overlap, take their values one by one, and so round as PostgreSQL does. The
// others are put together from a binary tree of states. Each block has a tree of its own, made when it is needed. The
// whole blocks in a frame are looked up in the next tier, whose blocks have a leaf for each block of the one below. So
// memory doesn't grow with the partition.
#pragma once

#include <deque>

#include "exec/aggregate/accumulator.h"
#include "exec/window/frame_values.h"

namespace colonnade::exec {

class FrameStates {
 public:
  FrameStates(FrameValues& values, const AccumulatorKind& kind)
      : values_(values), kind_(kind), results_(kind.for_type(values.type())) {}

  void restart();
  // They last until the next call.
  Vector of(const Frames& frames, Arena& arena);

 private:
  struct Tree {
    std::vector<Vector> levels;  // From the leaves up. A node has two whole nodes below it.
    Arena arena;
  };
  struct Tier {
    std::unique_ptr<Accumulator> builder;
    BlockCache<Tree> trees;
    Arena scratch;
  };

  void clear_results(uint32_t frames);
  bool try_trees(const Frames& frames, Arena& arena);
  bool suits_direct_adding(const Frames& frames) const;
  void add_directly(const Frames& frames, Stretches part);
  void merge_stretches(const Frames& frames, size_t tier, Stretches leaves, Arena& arena);
  void merge_within_blocks(const Frames& frames, size_t tier, Stretches leaves);
  const Tree& tree(WindowRows& rows, size_t tier, int64_t block);
  void build(Tree& tree, WindowRows& rows, size_t tier, int64_t block);

  FrameValues& values_;
  AccumulatorKind kind_;
  std::unique_ptr<Accumulator> results_;
  std::deque<Tier> tiers_;
  int64_t last_end_ = 0;
  Arena scratch_;
};

}  // namespace colonnade::exec
