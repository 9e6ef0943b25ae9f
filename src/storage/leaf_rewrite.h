#pragma once

#include <array>

#include "storage/delta_item.h"

namespace colonnade::storage {

// Builds the next contents of an exclusively locked delta leaf, item by item in key order. They must not be larger.
class LeafRewrite {
 public:
  explicit LeafRewrite(Buffer leaf);

  // A private copy of the leaf, whose epoch may be changed, and its items before they are kept.
  TreeNode source() { return TreeNode(source_.data); }

  void keep(const DeltaItem& item);
  // For rows that have no other item. Joins the set before it if it can.
  void add(const SetItem& set);

  void commit(Relation table, TransactionId conflict_xid = InvalidTransactionId);

 private:
  Buffer leaf_;
  uint32_t item_count_ = 0;
  uint32_t set_count_ = 0;
  bool ends_with_set_ = false;
  PGAlignedBlock source_;
  std::array<ItemBytes, TreeNode::kMaxItems> items_;
  std::array<SetItem, TreeNode::kMaxItems> sets_;
};

}  // namespace colonnade::storage
