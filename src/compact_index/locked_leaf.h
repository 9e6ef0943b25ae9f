#pragma once

#include "compact_index/repacking.h"
#include "compact_index/tree.h"

namespace colonnade::compact_index {

// A leaf under its exclusive lock, for one edit. Server-style, and allocates in the current context.
class LockedLeaf {
 public:
  enum class Outcome : uint8_t {
    kDone,
    kAgain,    // The way has been prepared: lock the leaf again.
    kTooMany,  // The same, but with fewer entries.
  };

  explicit LockedLeaf(const Shape& shape) : shape_(&shape) {}

  // The place must last until the leaf is unlocked.
  void lock(const Place& place);
  void unlock();
  Page page() const { return BufferGetPage(leaf_); }
  BlockNumber block() const { return BufferGetBlockNumber(leaf_); }
  const Fences& fences() const { return fences_; }

  // Unlocks the leaf in any case. Standbys must not have snapshots up to `conflict`.
  Outcome edit(const LeafEdit& edit, TransactionId conflict = InvalidTransactionId);
  bool has_split() const { return has_split_; }
  // In the blocks that the last edits made.
  double bytes_per_entry() const { return bytes_per_entry_; }

 private:
  bool try_add_loose(std::span<const Entry> entries) const;
  bool try_write(std::span<const NewLeaf> leaves, TransactionId conflict);

  const Shape* shape_;
  const Place* place_ = nullptr;
  bool takes_parent_ = false;  // Since a split is likely.
  Buffer parent_ = InvalidBuffer;
  uint32_t index_in_parent_ = 0;
  uint32_t lacking_space_ = 0;  // In the parent.
  Buffer leaf_ = InvalidBuffer;
  Fences fences_;
  bool has_split_ = false;
  double bytes_per_entry_ = 32;
};

}  // namespace colonnade::compact_index
