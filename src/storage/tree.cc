#include "storage/tree.h"

extern "C" {
#include "access/xlog.h"
}

namespace colonnade::storage {
namespace {

Buffer lock_sound_node(Relation table, const Tree& tree, BlockNumber block, int mode) {
  const Buffer buffer = lock_page(table, block, mode);
  if (!TreeNode(buffer).is_sound(tree.kind)) report_damage(table, block, "It is not the tree page that it should be.");
  check_items_for(mode, tree, TreeNode(buffer));
  return buffer;
}

// The root's level shows only under its lock.
Buffer lock_root(Relation table, const Tree& tree, uint32_t level, int mode) {
  const Buffer root = lock_sound_node(table, tree, tree.root, BUFFER_LOCK_SHARE);
  if (mode != BUFFER_LOCK_SHARE && TreeNode(root).header().level <= level) {
    LockBuffer(root, BUFFER_LOCK_UNLOCK);
    LockBuffer(root, mode);
    check_items_for(mode, tree, TreeNode(root));
  }
  return root;
}

}  // namespace

void check_items_for(int mode, const Tree& tree, const TreeNode& node) {
  if (mode == BUFFER_LOCK_SHARE || DataChecksumsEnabled()) return;
  if (!node.is_packed()) TreeNode::report_bad_item();
  for (uint32_t index = 0; index < node.size(); ++index) {
    const RowNumber end =
        node.header().level == 0 ? tree.item_end(node, index) : node.item<Downlink>(index).key.row() + 1;
    const bool in_order = index == 0 || node.key(index - 1).row() <= node.key(index).row();
    if (!in_order || end > node.range().end) TreeNode::report_bad_item();
  }
}

Buffer lock_child(Relation table, const Tree& tree, Buffer parent, uint32_t index, int mode) {
  const TreeNode node(parent);
  if (index >= node.size()) report_damage(table, BufferGetBlockNumber(parent), "A downlink is missing.");
  const BlockNumber block = node.item<Downlink>(index).child;
  if (block == BufferGetBlockNumber(parent)) report_damage(table, block, "It links to itself.");

  const Buffer child = lock_sound_node(table, tree, block, mode);
  if (TreeNode(child).header().level + 1 != node.header().level ||
      TreeNode(child).range().begin != node.key(index).row()) {
    report_damage(table, block, "It does not match its downlink.");
  }
  return child;
}

Buffer lock_node(Relation table, const Tree& tree, RowNumber row, uint32_t level, int mode) {
  Buffer buffer = lock_root(table, tree, level, mode);
  for (TreeNode node(buffer); node.header().level > level; node = TreeNode(buffer)) {
    const int child_mode = node.header().level == level + 1 ? mode : BUFFER_LOCK_SHARE;
    const Buffer child = lock_child(table, tree, buffer, node.upper_bound(row) - 1, child_mode);
    UnlockReleaseBuffer(buffer);
    buffer = child;
  }
  if (!TreeNode(buffer).range().contains(row))
    report_damage(table, BufferGetBlockNumber(buffer), "Its range is wrong.");
  return buffer;
}

TreeNode LeafCursor::lock(RowNumber row, int mode) {
  if (last_range_.contains(row)) {
    // Ranges don't overlap, so a leaf that still claims the row is the right one, whatever has happened to it.
    LockBuffer(buffer_, mode);
    const TreeNode leaf(buffer_);
    if (leaf.is_sound(tree_->kind) && leaf.header().level == 0 && leaf.range().contains(row)) {
      check_items_for(mode, *tree_, leaf);
      return leaf;
    }
    unlock();
  }
  release();
  buffer_ = lock_node(table_, *tree_, row, 0, mode);
  last_range_ = TreeNode(buffer_).range();
  return TreeNode(buffer_);
}

void LeafCursor::release() {
  if (BufferIsValid(buffer_)) ReleaseBuffer(buffer_);
  buffer_ = InvalidBuffer;
  last_range_ = {};
}

}  // namespace colonnade::storage
