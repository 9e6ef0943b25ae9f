#include <algorithm>
#include <array>
#include <optional>

#include "pg/injection_point.h"
#include "storage/page_change.h"
#include "storage/space.h"
#include "storage/tree_shape.h"

namespace colonnade::storage {
namespace {

constexpr uint32_t kDownlinkSpace = TreeNode::space_for(sizeof(Downlink));
constexpr uint32_t kAnyLevel = UINT32_MAX - 1;

using ItemList = std::array<ItemBytes, 2 * TreeNode::kMaxItems>;

struct Cut {
  uint32_t index;  // The right page's first item.
  RowNumber row;   // Where its range begins.
};

PGAlignedBlock copy_of(Buffer buffer) { return *reinterpret_cast<const PGAlignedBlock*>(BufferGetPage(buffer)); }

// A cursor may still have the page pinned, and must not take it for a leaf.
void unlink_node(PageChange& change, Buffer buffer) {
  change.set(buffer, trailer_of(BufferGetPage(buffer)).kind, PageKind::kUnlinked);
}

// The boundary between two rows that is nearest to the middle of the node's bytes.
std::optional<Cut> middle_cut(const TreeNode& node) {
  std::optional<Cut> cut;
  uint32_t before = 0;
  for (uint32_t index = 1; index < node.size(); ++index) {
    before += TreeNode::space_for(node.bytes(index - 1).size());
    if (node.key(index).row() == node.key(index - 1).row()) continue;
    cut = {index, node.key(index).row()};
    if (2 * before >= node.used_space()) break;
  }
  return cut;
}

// Rows mostly come in order, and a cut at the end then leaves full pages behind.
std::optional<Cut> leaf_cut(const Tree& tree, const TreeNode& leaf, RowNumber row) {
  if (leaf.size() == 0) return std::nullopt;
  if (row >= tree.item_end(leaf, leaf.size() - 1)) return Cut{leaf.size(), row};
  if (const std::optional<Cut> cut = middle_cut(leaf)) return cut;
  if (row < leaf.key(0).row()) return Cut{0, leaf.key(0).row()};
  return std::nullopt;
}

Cut inner_cut(const TreeNode& node, RowNumber row) {
  const uint32_t index = node.upper_bound(row) == node.size() ? node.size() - 1 : node.size() / 2;
  return {index, node.key(index).row()};
}

// Moves the part of `child` before the cut to a new page.
void split_child(Relation table, const Tree& tree, Buffer parent, uint32_t index, Buffer child, Cut cut) {
  const TreeNode node(child);
  NodeHeader left_header = node.header();
  NodeHeader right_header = node.header();
  left_header.range.end = right_header.range.begin = cut.row;
  left_header.next_row = {};
  // The cut may be at a next number that a bulk writer has lowered since, by giving numbers back.
  if (BufferGetBlockNumber(child) == kTailBlock) right_header.next_row = std::max(right_header.next_row, cut.row);

  ItemList items;
  node.list(0, node.size(), items.data());
  PGAlignedBlock left_image;
  PGAlignedBlock right_image;
  TreeNode::build(left_image.data, tree.kind, left_header, std::span(items).first(cut.index));
  TreeNode::build(right_image.data, tree.kind, right_header,
                  std::span(items).subspan(cut.index, node.size() - cut.index));

  const BlockNumber left_block = allocate_pages(table, 1).start;
  pg::injection_point("split allocated");
  const Buffer left = lock_fresh_page(table, left_block);
  PageChange change(table);
  change.set(parent, TreeNode(parent).item<Downlink>(index).child, left_block);
  change.insert_item(parent, index + 1, bytes_of(make_downlink(cut.row, BufferGetBlockNumber(child))));
  change.replace_page(child, right_image);
  change.replace_page(left, left_image);
  change.commit();
  UnlockReleaseBuffer(left);
}

// Moves the root's items to its new only child.
void raise_root(Relation table, const Tree& tree, Buffer root) {
  const BlockNumber block = allocate_pages(table, 1).start;
  const Downlink downlink = make_downlink(kFirstRow, block);
  const ItemBytes item = bytes_of(downlink);
  const PGAlignedBlock child_image = copy_of(root);
  PGAlignedBlock root_image;
  TreeNode::build(root_image.data, tree.kind, {.range = kAllRows, .level = TreeNode(root).header().level + 1},
                  {&item, 1});

  const Buffer child = lock_fresh_page(table, block);
  PageChange change(table);
  change.replace_page(root, root_image);
  change.replace_page(child, child_image);
  change.commit();
  UnlockReleaseBuffer(child);
}

void lower_root(Relation table, const Tree& tree) {
  const Buffer root = lock_node(table, tree, kFirstRow, kAnyLevel, BUFFER_LOCK_EXCLUSIVE);
  while (TreeNode(root).header().level > tree.least_root_level && TreeNode(root).size() == 1) {
    const Buffer child = lock_child(table, tree, root, 0, BUFFER_LOCK_EXCLUSIVE);
    PageChange change(table);
    change.replace_page(root, copy_of(child));
    unlink_node(change, child);
    change.commit();
    UnlockReleaseBuffer(child);
  }
  UnlockReleaseBuffer(root);
}

// Leaves slack, so that the next write doesn't split them again.
bool fit_together(uint32_t left_space, uint32_t right_space) {
  return left_space == 0 || right_space == 0 || left_space + right_space <= TreeNode::kCapacity * 3 / 4;
}

void merge_siblings(Relation table, const Tree& tree, Buffer parent, uint32_t right_index, Buffer left, Buffer right) {
  const TreeNode left_node(left);
  const TreeNode right_node(right);
  NodeHeader header = right_node.header();
  header.range.begin = left_node.range().begin;
  header.epoch = std::max(header.epoch, left_node.header().epoch);
  ItemList items;
  ItemBytes* end = right_node.list(0, right_node.size(), left_node.list(0, left_node.size(), items.data()));
  PGAlignedBlock image;
  TreeNode::build(image.data, tree.kind, header, {items.data(), end});

  PageChange change(table);
  change.set(parent, TreeNode(parent).item<Downlink>(right_index - 1).child, BufferGetBlockNumber(right));
  change.remove_item(parent, right_index);
  unlink_node(change, left);
  change.replace_page(right, image);
  change.commit();
}

// Merges the nodes at `level` that meet at `boundary`, if they have one parent and still fit.
bool merge_at(Relation table, const Tree& tree, uint32_t level, RowNumber boundary) {
  const Buffer parent = lock_node(table, tree, boundary, level + 1, BUFFER_LOCK_EXCLUSIVE);
  const uint32_t after = TreeNode(parent).upper_bound(boundary);
  bool merged = false;
  if (TreeNode(parent).header().level == level + 1 && after >= 2) {
    const Buffer left = lock_child(table, tree, parent, after - 2, BUFFER_LOCK_EXCLUSIVE);
    const Buffer right = lock_child(table, tree, parent, after - 1, BUFFER_LOCK_EXCLUSIVE);
    merged = fit_together(TreeNode(left).used_space(), TreeNode(right).used_space());
    if (merged) merge_siblings(table, tree, parent, after - 1, left, right);
    UnlockReleaseBuffer(right);
    UnlockReleaseBuffer(left);
  }
  UnlockReleaseBuffer(parent);
  return merged;
}

bool merge_level(Relation table, const Tree& tree, uint32_t level) {
  bool any = false;
  uint32_t left_space = 0;
  for (RowNumber row = kFirstRow; row < kRowLimit;) {
    CHECK_FOR_INTERRUPTS();
    const Buffer buffer = lock_node(table, tree, row, level, BUFFER_LOCK_SHARE);
    const uint32_t space = TreeNode(buffer).used_space();
    const RowNumber next = TreeNode(buffer).range().end;
    UnlockReleaseBuffer(buffer);

    const bool merged = row != kFirstRow && fit_together(left_space, space) && merge_at(table, tree, level, row);
    left_space = merged ? left_space + space : space;
    any |= merged;
    row = next;
  }
  return any;
}

uint32_t root_level(Relation table, const Tree& tree) {
  const Buffer root = lock_node(table, tree, kFirstRow, kAnyLevel, BUFFER_LOCK_SHARE);
  const uint32_t level = TreeNode(root).header().level;
  UnlockReleaseBuffer(root);
  return level;
}

}  // namespace

void split_leaf(Relation table, const Tree& tree, RowNumber row, uint32_t space) {
  pg::injection_point("split wanted");
  const auto is_full = [&](const TreeNode& node) {
    return node.free_space() < (node.header().level == 0 ? space : kDownlinkSpace);
  };
  Buffer parent = lock_node(table, tree, row, kAnyLevel, BUFFER_LOCK_EXCLUSIVE);
  if (is_full(TreeNode(parent))) raise_root(table, tree, parent);

  // Full inner nodes are split on the way down, so a parent always has room for one more child.
  while (TreeNode(parent).header().level > 0) {
    const uint32_t index = TreeNode(parent).upper_bound(row) - 1;
    Buffer child = lock_child(table, tree, parent, index, BUFFER_LOCK_EXCLUSIVE);
    const TreeNode node(child);
    // The caller would never get its room, and would try for ever.
    if (!node.range().contains(row)) report_damage(table, BufferGetBlockNumber(child), "Its range is wrong.");
    if (is_full(node)) {
      const std::optional<Cut> cut = node.header().level == 0 ? leaf_cut(tree, node, row) : inner_cut(node, row);
      if (cut) split_child(table, tree, parent, index, child, *cut);
      if (cut && row < cut->row) {
        UnlockReleaseBuffer(child);
        child = lock_child(table, tree, parent, index, BUFFER_LOCK_EXCLUSIVE);
      }
    }
    UnlockReleaseBuffer(parent);
    parent = child;
  }
  UnlockReleaseBuffer(parent);
}

void merge_sparse_nodes(Relation table, const Tree& tree) {
  // Merged parents make siblings of nodes that were not, so the level below gets another turn.
  for (uint32_t level = 0; level < root_level(table, tree);) {
    const bool merged = merge_level(table, tree, level);
    level = merged && level > 0 ? level - 1 : level + 1;
  }
  lower_root(table, tree);
}

// A split leaves a node the end of its range, so the descent towards that end passes it.
void list_nodes(Relation table, const Tree& tree, pg::Array<NodePlace>& out) {
  for (RowNumber row = kFirstRow; row < kRowLimit;) {
    CHECK_FOR_INTERRUPTS();
    Buffer buffer = lock_node(table, tree, row, kAnyLevel, BUFFER_LOCK_SHARE);
    while (TreeNode(buffer).header().level > 1) {
      const Buffer child = lock_child(table, tree, buffer, TreeNode(buffer).upper_bound(row) - 1, BUFFER_LOCK_SHARE);
      UnlockReleaseBuffer(buffer);
      buffer = child;
      const NodeHeader& header = TreeNode(buffer).header();
      if (header.range.begin == row) out.push_back({BufferGetBlockNumber(buffer), header.level, row});
    }
    const TreeNode node(buffer);
    for (uint32_t index = 0; node.header().level == 1 && index < node.size(); ++index) {
      out.push_back({node.item<Downlink>(index).child, 0, node.key(index).row()});
    }
    if (!node.range().contains(row)) report_damage(table, BufferGetBlockNumber(buffer), "Its range is wrong.");
    row = node.range().end;
    UnlockReleaseBuffer(buffer);
  }
}

void move_node(Relation table, const Tree& tree, const NodePlace& node, BlockNumber target) {
  const Buffer parent = lock_node(table, tree, node.row, node.level + 1, BUFFER_LOCK_EXCLUSIVE);
  const uint32_t index = TreeNode(parent).upper_bound(node.row) - 1;
  if (TreeNode(parent).header().level == node.level + 1 && TreeNode(parent).item<Downlink>(index).child == node.block) {
    const Buffer old_page = lock_child(table, tree, parent, index, BUFFER_LOCK_EXCLUSIVE);
    const Buffer new_page = lock_fresh_page(table, target);
    const PGAlignedBlock image = copy_of(old_page);
    PageChange change(table);
    change.set(parent, TreeNode(parent).item<Downlink>(index).child, target);
    unlink_node(change, old_page);
    change.replace_page(new_page, image);
    change.commit();
    UnlockReleaseBuffer(new_page);
    UnlockReleaseBuffer(old_page);
  }
  UnlockReleaseBuffer(parent);
}

}  // namespace colonnade::storage
