#include <algorithm>
#include <cstring>
#include <optional>

#include "storage/delta_item.h"
#include "storage/leaf_difference.h"

namespace colonnade::storage {
namespace {

// The part that holds an item's members and header. It is logged whole, since replay's page may lack our hint bits.
ItemBytes head_of(ItemBytes item) { return item.first(std::min(item.size(), sizeof(SetItem))); }

// The first item from `index` on with the key and the length of `item`.
std::optional<uint32_t> find_counterpart(const TreeNode& leaf, uint32_t index, ItemBytes item) {
  const auto& key = *reinterpret_cast<const ItemKey*>(item.data());
  for (; index < leaf.size() && leaf.key(index).row() <= key.row(); ++index) {
    if (leaf.bytes(index).size() == item.size() && memcmp(&leaf.key(index), &key, sizeof key) == 0) return index;
  }
  return std::nullopt;
}

}  // namespace

LeafDifference::LeafDifference(Buffer leaf, std::span<const ItemBytes> items) : leaf_(leaf), items_(items) {
  const TreeNode old(leaf);
  uint32_t next_old = 0;
  for (size_t index = 0; index < items.size(); ++index) {
    const std::optional<uint32_t> found = find_counterpart(old, next_old, items[index]);
    if (!found) {
      added_.set(index);
      wal_bytes_ += PageChange::kStepBytes + items[index].size();
      continue;
    }
    kept_.set(*found);
    next_old = *found + 1;
    const ItemBytes head = head_of(items[index]);
    changed_[index] = memcmp(head.data(), old.bytes(*found).data(), head.size()) != 0;
    if (changed_[index]) wal_bytes_ += PageChange::kStepBytes + head.size();
  }
  wal_bytes_ += PageChange::kStepBytes * (old.size() - kept_.count());
}

// Removals come first, to make room.
void LeafDifference::apply(PageChange& change) const {
  const TreeNode leaf(leaf_);
  for (uint32_t index = leaf.size(); index-- > 0;) {
    if (!kept_[index]) change.remove_item(leaf_, index);
  }
  for (uint32_t index = 0; index < items_.size(); ++index) {
    const ItemBytes head = head_of(items_[index]);
    if (added_[index]) change.insert_item(leaf_, index, items_[index]);
    if (changed_[index]) change.write(leaf_, leaf.bytes(index).data(), head.data(), head.size());
  }
}

}  // namespace colonnade::storage
