// Changes to a tree's shape. The caller holds no page of the tree. Only VACUUM merges and moves nodes.
#pragma once

#include "pg/memory.h"
#include "storage/tree.h"

namespace colonnade::storage {

// Splits the leaf that holds `row`, unless it has `space` free or holds that row's items alone.
void split_leaf(Relation table, const Tree& tree, RowNumber row, uint32_t space);

// Joins neighbours that fit well in one page, and lowers the root where it can.
void merge_sparse_nodes(Relation table, const Tree& tree);

struct NodePlace {
  BlockNumber block;
  uint32_t level;
  RowNumber row;  // One that the node's range holds.
};

// Adds every node below the root that was linked when the call began, without reading the leaves.
void list_nodes(Relation table, const Tree& tree, pg::Array<NodePlace>& out);

// Moves a node to an allocated page. Does nothing if the node is no longer there.
void move_node(Relation table, const Tree& tree, const NodePlace& node, BlockNumber target);

}  // namespace colonnade::storage
