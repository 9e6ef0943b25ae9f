// A page of a tree: [page header][NodeHeader][slots, in key order -> ... <- items, newest lowest][trailer].
//
// An item starts with its ItemKey. It may stand for rows after its key's, but never for one past the node's range.
#pragma once

#include <cstdint>
#include <span>

#include "storage/page.h"
#include "storage/row_number.h"

namespace colonnade::storage {

struct ItemKey {
  uint64_t row_bits : 48;
  uint64_t generation : 8;
  uint64_t kind : 8;  // Each tree has its own kinds.

  RowNumber row() const { return RowNumber{row_bits}; }
};

template <class Kind>
ItemKey make_key(RowNumber row, Kind kind, Generation generation = 0) {
  return {uint64_t(row), generation, uint8_t(kind)};
}

using ItemBytes = std::span<const char>;

template <class Item>
ItemBytes bytes_of(const Item& item) {
  return {reinterpret_cast<const char*>(&item), sizeof item};
}

struct NodeHeader {
  RowRange range;
  RowNumber next_row;  // On the delta tree's last leaf: the first number that is not given out.
  uint32_t epoch;      // On a delta leaf: the latest change of row groups that took items from it.
  uint32_t level;      // 0 for a leaf.
};

class TreeNode {
  struct Slot {
    uint16_t offset;
    uint16_t length;
  };

 public:
  static constexpr uint32_t kCapacity = kPageContentsBytes - sizeof(NodeHeader);
  static constexpr uint32_t kMaxItemBytes = MAXALIGN_DOWN(kCapacity - sizeof(Slot));
  static constexpr uint32_t kMaxItems = kCapacity / (2 * sizeof(ItemKey) + sizeof(Slot));
  static constexpr uint32_t space_for(size_t item_bytes) { return MAXALIGN(item_bytes) + sizeof(Slot); }
  // Raises an error unless they fit a node.
  static uint32_t space_for_all(std::span<const ItemBytes> items);

  explicit TreeNode(Page page) : page_(page) {}
  explicit TreeNode(Buffer buffer) : page_(BufferGetPage(buffer)) {}

  // Fills `page` with `items`, which are in key order. Those from one page keep their order of age.
  static void build(Page page, PageKind kind, const NodeHeader& header, std::span<const ItemBytes> items);

  bool is_sound(PageKind kind) const;
  // Whether the items fill the used space, with no gap or overlap.
  bool is_packed() const;
  NodeHeader& header() const { return *reinterpret_cast<NodeHeader*>(page_ + kPageContentsOffset); }
  const RowRange& range() const { return header().range; }
  uint32_t size() const { return (header_of(page_)->pd_lower - kSlotsOffset) / sizeof(Slot); }
  uint32_t free_space() const { return header_of(page_)->pd_upper - header_of(page_)->pd_lower; }
  uint32_t used_space() const { return kCapacity - free_space(); }

  ItemBytes bytes(uint32_t index) const {
    const Slot slot = slots()[index];
    if (slot.length < 2 * sizeof(ItemKey) || slot.offset < header_of(page_)->pd_upper ||
        slot.offset + slot.length > kPageTrailerOffset) [[unlikely]]
      report_bad_item();
    return {page_ + slot.offset, slot.length};
  }
  // Writable only for the sake of hint bits. Every other change goes through PageChange.
  template <class Item>
  Item& item(uint32_t index) const {
    const ItemBytes found = bytes(index);
    if (found.size() < sizeof(Item)) [[unlikely]]
      report_bad_item();
    return *reinterpret_cast<Item*>(page_ + (found.data() - page_));
  }
  const ItemKey& key(uint32_t index) const { return item<ItemKey>(index); }

  // The first item whose key is after `row`, or size().
  uint32_t upper_bound(RowNumber row) const;
  // Copies the views of items [first, end) to `out`, and returns the place after them.
  ItemBytes* list(uint32_t first, uint32_t end, ItemBytes* out) const;

  void remove(uint32_t index) const;
  void insert(uint32_t index, ItemBytes item) const;

  [[noreturn]] static void report_bad_item();

 private:
  static constexpr uint32_t kSlotsOffset = kPageContentsOffset + sizeof(NodeHeader);

  Slot* slots() const { return reinterpret_cast<Slot*>(page_ + kSlotsOffset); }
  Slot place(ItemBytes item) const;

  Page page_;
};

}  // namespace colonnade::storage
