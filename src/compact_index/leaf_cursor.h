#pragma once

#include "compact_index/block.h"

namespace colonnade::compact_index {

// A leaf's items are its blocks, in order, and then its loose entries, in order.
uint32_t count_blocks(const storage::TreeNode& leaf);
// The first of the items [first, end) whose first entry is at the place or after it.
uint32_t first_item_from(const Shape& shape, const storage::TreeNode& node, uint32_t first, uint32_t end,
                         const Place& place);

// Stands between two entries of a leaf, and steps over them in either direction. Server-style.
class LeafCursor {
 public:
  explicit LeafCursor(const Shape& shape) : shape_(&shape) {}

  // The page must not change while the cursor is in use.
  void open(Page page);
  // To before the first entry that is at the place or after it.
  void seek(const Place& place);
  // Null at the end. The entry lasts until the next call.
  const Entry* step(bool forward);

 private:
  void enter_block(uint32_t block);
  bool has_packed_entry(bool forward);

  const Shape* shape_;
  storage::TreeNode leaf_{Page{}};
  uint32_t blocks_ = 0;
  uint32_t block_ = 0;  // The one that is decoded, if `is_decoded_`.
  bool is_decoded_ = false;
  DecodedBlock decoded_;
  uint32_t packed_ = 0;      // How many of its entries come before the cursor.
  uint32_t loose_ = 0;       // The first loose item after it.
  uint32_t read_loose_ = 0;  // The item that `loose_entry_` has.
  Entry loose_entry_{};
  EntrySpace loose_space_;
  Entry packed_entry_{};
};

}  // namespace colonnade::compact_index
