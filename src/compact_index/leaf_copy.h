#pragma once

#include "compact_index/leaf_cursor.h"
#include "compact_index/tree.h"

namespace colonnade::compact_index {

// One leaf after another, read from a copy and with no lock. Server-style.
class LeafCopy {
 public:
  explicit LeafCopy(const Shape& shape) : shape_(&shape), cursor_(shape) {}

  // The cursor is then before the first entry at the place or after it. The place may point into a fence.
  // A `reader` with a serializable snapshot locks the leaf. With `keeps_pin`, it stays pinned until release().
  void read(const Place& place, Side side, Snapshot reader = nullptr, bool keeps_pin = false);
  // Goes on to the neighbour. False at the index's end.
  bool read_next(bool forward, Snapshot reader = nullptr, bool keeps_pin = false);
  void release();
  // For a leaf that is pinned, and whose changes are logged.
  bool has_changed() const { return BufferGetLSNAtomic(pinned_) != PageGetLSN(page_); }

  // Whether a search for the place would come to this leaf.
  bool covers(const Place& place, Side side) const;
  LeafCursor& cursor() { return cursor_; }
  const Fences& fences() const { return fences_[current_]; }
  BlockNumber block() const { return block_; }
  storage::TreeNode node() const { return storage::TreeNode(page_); }
  // Where its range begins.
  Place start() const;

 private:
  const Shape* shape_;
  Page page_ = nullptr;
  BlockNumber block_ = InvalidBlockNumber;
  Buffer pinned_ = InvalidBuffer;
  std::array<Fences, 2> fences_;
  int current_ = 0;
  LeafCursor cursor_;
  MemoryContext context_ = CurrentMemoryContext;
};

}  // namespace colonnade::compact_index
