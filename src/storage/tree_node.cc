#include <algorithm>
#include <array>
#include <bitset>
#include <functional>
#include <numeric>

#include "storage/tree_node.h"

namespace colonnade::storage {

uint32_t TreeNode::space_for_all(std::span<const ItemBytes> items) {
  uint32_t space = 0;
  for (const ItemBytes item : items) space += space_for(item.size());
  if (space > kCapacity) report_bad_item();
  return space;
}

void TreeNode::build(Page page, PageKind kind, const NodeHeader& header, std::span<const ItemBytes> items) {
  space_for_all(items);

  init_page(page, kind, sizeof(NodeHeader) + items.size() * sizeof(Slot));
  const TreeNode node(page);
  node.header() = header;

  std::array<uint16_t, kMaxItems> oldest_first;
  const auto order = std::span(oldest_first).first(items.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, std::greater<>(), [&](uint16_t index) { return items[index].data(); });
  for (const uint16_t index : order) node.slots()[index] = node.place(items[index]);
}

bool TreeNode::is_sound(PageKind kind) const {
  const PageHeaderData& page = *header_of(page_);
  return has_kind(page_, kind) && kSlotsOffset <= page.pd_lower && page.pd_lower <= page.pd_upper &&
         page.pd_upper <= kPageTrailerOffset && size() <= kMaxItems;
}

// Where one item ends the next begins, so all boundaries but the outer two are met twice.
bool TreeNode::is_packed() const {
  std::bitset<BLCKSZ> boundaries;
  uint32_t space = 0;
  for (uint32_t index = 0; index < size(); ++index) {
    const size_t length = bytes(index).size();
    boundaries.flip(slots()[index].offset).flip(slots()[index].offset + MAXALIGN(length));
    space += space_for(length);
  }
  return space == used_space() && boundaries.flip(header_of(page_)->pd_upper).flip(kPageTrailerOffset).none();
}

uint32_t TreeNode::upper_bound(RowNumber row) const {
  uint32_t low = 0;
  for (uint32_t high = size(); low < high;) {
    const uint32_t middle = (low + high) / 2;
    if (key(middle).row() <= row) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

ItemBytes* TreeNode::list(uint32_t first, uint32_t end, ItemBytes* out) const {
  for (uint32_t index = first; index < end; ++index) *out++ = bytes(index);
  return out;
}

TreeNode::Slot TreeNode::place(ItemBytes item) const {
  const uint16_t offset = header_of(page_)->pd_upper -= MAXALIGN(item.size());
  memcpy(page_ + offset, item.data(), item.size());
  memset(page_ + offset + item.size(), 0, MAXALIGN(item.size()) - item.size());
  return {offset, uint16_t(item.size())};
}

void TreeNode::insert(uint32_t index, ItemBytes item) const {
  if (index > size() || space_for(item.size()) > free_space()) elog(ERROR, "no room for an item in a colonnade page");
  memmove(slots() + index + 1, slots() + index, (size() - index) * sizeof(Slot));
  header_of(page_)->pd_lower += sizeof(Slot);
  slots()[index] = place(item);
}

void TreeNode::remove(uint32_t index) const {
  PageHeaderData& page = *header_of(page_);
  const uint16_t offset = slots()[index].offset;
  const uint16_t gap = MAXALIGN(bytes(index).size());

  memmove(slots() + index, slots() + index + 1, (size() - index - 1) * sizeof(Slot));
  page.pd_lower -= sizeof(Slot);
  memmove(page_ + page.pd_upper + gap, page_ + page.pd_upper, offset - page.pd_upper);
  page.pd_upper += gap;
  for (Slot& slot : std::span(slots(), size())) {
    if (slot.offset < offset) slot.offset += gap;
  }
}

void TreeNode::report_bad_item() {
  ereport(ERROR, errcode(ERRCODE_DATA_CORRUPTED), errmsg("a colonnade table is damaged"),
          errdetail_internal("An item of a tree page is malformed."));
}

}  // namespace colonnade::storage
