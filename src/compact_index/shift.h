// Fills a leaf from its right neighbour. Server-style, and allocates in the current context.
#pragma once

#include "compact_index/tree.h"

namespace colonnade::compact_index {

enum class Shift : uint8_t { kNone, kSome, kAll, kIsFirstChild };

// The leaf at the place gives its first blocks to the one before it, if that has the same parent and this share of its
// room free. An empty leaf is given up in any case. The caller holds the sweep lock. `fences` become what the leaf had.
Shift shift_left(const Shape& shape, const Place& place, double least_free, Fences& fences);

// A load that splits one leaf after another would leave them all half full. So it fills them up behind itself.
class GapCloser {
 public:
  explicit GapCloser(const Shape& shape) : shape_(&shape) {}

  // After each edit, with the fences that its leaf had.
  void follow(const Fences& edited, bool has_split, bool more_follow);

 private:
  bool is_near(const Fence& start);
  void close_until(const Fence& end);

  const Shape* shape_;
  Fence gap_end_;  // Of the last leaf that was split.
  Fence next_;
  Fences fences_;
  bool continues_ = false;
  bool joins_ = false;
};

}  // namespace colonnade::compact_index
