// The pages above the leaves, and the way down. README.md has the rules for locks. Server-style.
//
// Block 0 is the root, which is never a leaf. An inner node's item is [index tuple][child's block: 4]. The tuple is the
// least that the child may hold, and means nothing in the first item.
#pragma once

#include <optional>

#include "compact_index/entry.h"
#include "pg/memory.h"

namespace colonnade::compact_index {

inline constexpr BlockNumber kRootBlock = 0;

// A copy of the separator on one side of a node, if there is one.
class Fence {
 public:
  bool exists() const { return !bytes_.empty(); }
  void clear() { bytes_.clear(); }
  void set(const Shape& shape, ItemBytes item);
  void set(const Shape& shape, const Fence& other) { other.exists() ? set(shape, other.bytes_) : clear(); }
  Entry entry() const { return {space_.values.data(), space_.nulls.data(), row_}; }

 private:
  pg::Array<char> bytes_;
  EntrySpace space_;
  RowNumber row_{};
};

struct Fences {
  Fence low;
  Fence high;
};

// Which node a place belongs to, if it is just at a separator.
enum class Side : uint8_t { kFrom, kBefore };

// Locks the node of a level that has the place. `fences` become those of that node.
Buffer lock_node(const Shape& shape, const Place& place, Side side, uint32_t level, int mode, Fences& fences);
// For a node that is locked, and whose fences these are.
uint32_t child_for(const Shape& shape, const storage::TreeNode& node, const Place& place, Side side, Fences& fences);
Buffer lock_child(const Shape& shape, Buffer parent, uint32_t index, int mode);
uint32_t root_level(const Shape& shape);

ItemBytes make_downlink(ItemBytes separator, BlockNumber child);
// Splits inner nodes, so that the one of this level with that place is likely to have room. No page may be locked.
void make_room(const Shape& shape, const Place& place, uint32_t level, uint32_t space);
// Joins the inner node of this level with that place to its left neighbour, if they are small. No page may be locked.
bool try_merge_node(const Shape& shape, const Place& place, uint32_t level);

void build_node(PGAlignedBlock& image, uint32_t level, std::span<const ItemBytes> items);
inline bool is_free_page(Page page) { return PageIsNew(page) || has_kind(page, storage::PageKind::kUnlinked); }
// Locked, and to be replaced whole.
Buffer allocate_node(Relation index);
// For a page that is unlinked.
void give_back_node(Relation index, BlockNumber block);
void create_empty_tree(Relation index, ForkNumber fork);

}  // namespace colonnade::compact_index
