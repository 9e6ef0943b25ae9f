// A B-tree keyed by row number. Both the delta tree and the directory are one.
//
// A descent locks the child before it unlocks the parent, and a split or merge is one WAL record, so there are no
// sibling links and no half-done states. Whoever holds a leaf must not descend the same tree. The right page of a split
// or merge keeps its block, so the root and the last leaf stay where they are.
#pragma once

#include "storage/tree_node.h"

namespace colonnade::storage {

struct Tree {
  BlockNumber root;
  PageKind kind;
  uint32_t least_root_level;
  // The row after the last one that a leaf's item stands for.
  RowNumber (*item_end)(const TreeNode& leaf, uint32_t index);
};

// An item of an inner node. Its key is where the child's range begins.
struct Downlink {
  ItemKey key;
  BlockNumber child;
  uint32_t unused;
};

inline Downlink make_downlink(RowNumber begin, BlockNumber child) { return {make_key(begin, 0), child, 0}; }

// For a node that has just been locked in `mode`. A malformed item that turned up in a critical section would stop the
// server, so a writer looks at all of them first, unless a checksum has vouched for the page.
void check_items_for(int mode, const Tree& tree, const TreeNode& node);

// Locks the node at `level` whose range holds `row`, or the root if that is lower.
Buffer lock_node(Relation table, const Tree& tree, RowNumber row, uint32_t level, int mode);
// Locks the child with this index, which must be a sound node one level down.
Buffer lock_child(Relation table, const Tree& tree, Buffer parent, uint32_t index, int mode);

// Visits leaves, and keeps the last one pinned, since the next row is often near.
class LeafCursor {
 public:
  LeafCursor(Relation table, const Tree& tree) : table_(table), tree_(&tree) {}

  TreeNode lock(RowNumber row, int mode);
  void unlock() const { LockBuffer(buffer_, BUFFER_LOCK_UNLOCK); }
  // Drops the pin. The leaf is not locked.
  void release();

  Relation table() const { return table_; }
  Buffer buffer() const { return buffer_; }

 private:
  Relation table_;
  const Tree* tree_;
  Buffer buffer_ = InvalidBuffer;
  RowRange last_range_{};
};

// Calls `visit(Buffer)` on each locked leaf that overlaps `rows`, in order, and `between()` with no lock held.
template <class Visit, class Between>
void for_each_leaf(Relation table, const Tree& tree, RowRange rows, int mode, Visit visit, Between between) {
  while (!rows.empty()) {
    const Buffer leaf = lock_node(table, tree, rows.begin, 0, mode);
    rows.begin = TreeNode(leaf).range().end;
    visit(leaf);
    UnlockReleaseBuffer(leaf);
    between();
  }
}

template <class Visit>
void for_each_leaf(Relation table, const Tree& tree, RowRange rows, int mode, Visit visit) {
  for_each_leaf(table, tree, rows, mode, visit, [] { CHECK_FOR_INTERRUPTS(); });
}

inline constexpr RowRange kAllRows{kFirstRow, kRowLimit};

}  // namespace colonnade::storage
