// Counts and sums over frames, at a cost that doesn't depend on their length.
#pragma once

#include "exec/window/frame_values.h"

namespace colonnade::exec {

// For integers, and numerics of one scale: a frame's total is the difference of two running totals.
class RunningTotals {
 public:
  explicit RunningTotals(FrameValues& values) : values_(values) {}

  // Before the first frames.
  void keep_sums() { keeps_sums_ = true; }
  void restart();

  // Of the values that are not NULL.
  const int64_t* counts(const Frames& frames, Arena& arena) { return totals(frames, &Block::counts, arena); }
  // Empty once a value or a total has not fitted a word.
  std::optional<Vector> sums(const Frames& frames, Arena& arena);

 private:
  // The totals of all rows before each position, up to the block's end.
  struct Block {
    GrowingArray<int64_t> counts;
    GrowingArray<int64_t> sums;
  };
  struct Totals {
    int64_t count = 0;
    int64_t sum = 0;
  };

  const Block& block(WindowRows& rows, int64_t number);
  void fill(Block& block, WindowRows& rows, int64_t number);
  bool admits(const Vector& values);
  const int64_t* totals(const Frames& frames, GrowingArray<int64_t> Block::* kind, Arena& arena);

  FrameValues& values_;
  bool keeps_sums_ = false;
  BlockCache<Block> blocks_;
  std::vector<Totals> before_{{}};  // Each block that has been read, and the next.
  std::optional<uint8_t> scale_;
  __int128 reach_ = 0;  // No sum is further from 0 than this.
  bool has_overflowed_ = false;
};

// For floats: adds a frame's values one by one, as PostgreSQL does and with its rounding. That is quick where frames
// are short, don't overlap, or only grow.
class SequentialSums {
 public:
  SequentialSums(FrameValues& values, bool is_float4) : values_(values), is_float4_(is_float4) {}

  void restart() { last_ = {}; }
  // Null for other frames, or if a sum is infinite.
  const double* sums(const Frames& frames, Arena& arena);

 private:
  struct Sum {
    int64_t begin = 0;
    int64_t end = 0;
    double value = -0.0;  // Adding a value to this gives the value, even -0.
  };

  bool is_quick(const Frames& frames) const;
  template <class Float>
  void add_up(const Frames& frames, double* sums);

  FrameValues& values_;
  bool is_float4_;
  Sum last_;
};

}  // namespace colonnade::exec
