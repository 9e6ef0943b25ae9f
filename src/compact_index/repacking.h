// Works out the next contents of a leaf, which may take several pages. Server-style, and allocates in the current
// context.
#pragma once

#include "compact_index/block.h"

namespace colonnade::compact_index {

// So that a predicate lock on a leaf doesn't cover a whole table of regular keys.
inline constexpr uint32_t kMaxLeafEntries = 32768;

// What is left over is for loose entries.
inline constexpr size_t kFullLeafBytes = storage::TreeNode::kCapacity / 100 * 96;

// For the leaf that begins with `first`.
ItemBytes separator_between(const Shape& shape, const Entry& last, const Entry& first);

struct LeafEdit {
  std::span<const Entry> added{};        // In order.
  std::span<const RowNumber> removed{};  // In order.
  bool more_follow = false;              // The next edit adds entries just after these.
};

struct NewLeaf {
  std::span<ItemBytes> items;  // Its blocks are in order, and so are its loose entries.
  ItemBytes separator;         // From the one before.
};

struct Repacked {
  pg::Array<NewLeaf> leaves;
  size_t bytes = 0;
  size_t entries = 0;
};

// The edit is made, and the loose entries go into blocks. Blocks that get or lose nothing stay as they are.
Repacked repack(const Shape& shape, const storage::TreeNode& leaf, const LeafEdit& edit);

// Its entries on two pages, as they are packed now. That is for a leaf whose blocks would grow too much.
Repacked halve(const Shape& shape, const storage::TreeNode& leaf);

}  // namespace colonnade::compact_index
