#pragma once

#include <bitset>
#include <span>

#include "storage/page_change.h"
#include "storage/tree_node.h"

namespace colonnade::storage {

// The steps that turn a delta leaf's items into others. Where few differ, they take less WAL than the page's image.
class LeafDifference {
 public:
  // `items` are in key order, fit the leaf, and lie outside its page. A version's values never change.
  LeafDifference(Buffer leaf, std::span<const ItemBytes> items);

  size_t wal_bytes() const { return wal_bytes_; }
  void apply(PageChange& change) const;

 private:
  Buffer leaf_;
  std::span<const ItemBytes> items_;
  std::bitset<TreeNode::kMaxItems> kept_;  // By old item. The others are by new item.
  std::bitset<TreeNode::kMaxItems> added_;
  std::bitset<TreeNode::kMaxItems> changed_;
  size_t wal_bytes_ = 0;
};

}  // namespace colonnade::storage
