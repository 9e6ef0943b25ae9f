#include "compact_index/repacking.h"

#include <algorithm>

#include "codec/bytes.h"
#include "compact_index/leaf_cursor.h"

namespace colonnade::compact_index {
namespace {

using storage::TreeNode;

constexpr size_t kCrowdedBytes = TreeNode::kCapacity / 100 * 92;

Entry first_entry(const Shape& shape, ItemBytes item) {
  return shape.read(item, *static_cast<EntrySpace*>(palloc(sizeof(EntrySpace))));
}

const DecodedBlock& decoded(const Shape& shape, ItemBytes item) {
  auto* block = pg::make<DecodedBlock>(CurrentMemoryContext);
  block->decode(shape, item);
  return *block;
}

Entry last_entry(const Shape& shape, ItemBytes item) {
  if (!is_block(item)) return first_entry(shape, item);
  const DecodedBlock& block = decoded(shape, item);
  return block[block.size() - 1];
}

// By their bytes, and never the first.
uint32_t middle_loose_item(const Shape& shape, const TreeNode& leaf, uint32_t first) {
  if (leaf.size() < first + 2)
    elog(ERROR, "a leaf of index \"%s\" can't be split", RelationGetRelationName(shape.index()));
  size_t left_bytes = leaf.bytes(first).size();
  size_t right_bytes = leaf.bytes(leaf.size() - 1).size();
  uint32_t right = leaf.size() - 1;
  while (right - first > 1)
    left_bytes < right_bytes ? left_bytes += leaf.bytes(++first).size() : right_bytes += leaf.bytes(--right).size();
  return right;
}

class Repacking {
 public:
  Repacking(const Shape& shape, const TreeNode& leaf, const LeafEdit& edit);

  Repacked finish();

 private:
  bool is_removed(const Entry& entry) const { return std::ranges::binary_search(edit_.removed, entry.row); }
  void list_newcomers(const TreeNode& leaf);
  void take_block(ItemBytes item, std::span<const Entry> newcomers);
  void add_newcomer(const Entry& entry);
  void end_run();
  ItemBytes separator_before(size_t item) const;

  const Shape& shape_;
  const LeafEdit& edit_;
  Packer packer_;
  pg::Array<Entry> newcomers_;  // Loose and added entries.
  pg::Array<Entry> run_;        // Entries of neighbouring blocks that change.
  pg::Array<ItemBytes> items_;

  // Newcomers that lie together suggest keys that ascend at that point, as each device's do.
  size_t newcomers_taken_ = 0;
  size_t entries_among_newcomers_ = 0;
  std::optional<size_t> item_after_newcomers_;
};

Repacking::Repacking(const Shape& shape, const TreeNode& leaf, const LeafEdit& edit)
    : shape_(shape), edit_(edit), packer_(shape) {
  list_newcomers(leaf);
  std::span<const Entry> rest = newcomers_;
  const uint32_t blocks = count_blocks(leaf);
  for (uint32_t index = 0; index < blocks; ++index) {
    size_t own = rest.size();
    if (index + 1 < blocks && own > 0) {
      const Entry next = first_entry(shape, leaf.bytes(index + 1));
      own = std::ranges::partition_point(rest, [&](const Entry& entry) { return shape.compare(entry, next) < 0; }) -
            rest.begin();
    }
    take_block(leaf.bytes(index), rest.first(own));
    rest = rest.subspan(own);
  }
  for (const Entry& entry : rest) add_newcomer(entry);
  end_run();
}

void Repacking::list_newcomers(const TreeNode& leaf) {
  std::span<const Entry> added = edit_.added;
  for (uint32_t index = count_blocks(leaf); index < leaf.size(); ++index) {
    const Entry loose = first_entry(shape_, leaf.bytes(index));
    const size_t before =
        std::ranges::partition_point(added, [&](const Entry& entry) { return shape_.compare(entry, loose) < 0; }) -
        added.begin();
    newcomers_.append(added.first(before));
    added = added.subspan(before);
    if (!is_removed(loose)) newcomers_.push_back(loose);
  }
  newcomers_.append(added);
}

void Repacking::add_newcomer(const Entry& entry) {
  constexpr size_t kLeastTogether = 8;
  run_.push_back(entry);
  if (++newcomers_taken_ < newcomers_.size() || newcomers_.size() < kLeastTogether ||
      entries_among_newcomers_ > newcomers_.size())
    return;
  end_run();
  item_after_newcomers_ = items_.size();
}

void Repacking::take_block(ItemBytes item, std::span<const Entry> newcomers) {
  const DecodedBlock* block = newcomers.empty() && edit_.removed.empty() ? nullptr : &decoded(shape_, item);
  bool changes = !newcomers.empty();
  for (uint32_t index = 0; !changes && block != nullptr && index < block->size(); ++index)
    changes = is_removed((*block)[index]);
  const auto is_among_newcomers = [this] { return newcomers_taken_ > 0 && newcomers_taken_ < newcomers_.size(); };
  if (!changes) {
    end_run();
    items_.push_back(item);
    entries_among_newcomers_ += is_among_newcomers() ? entries_in(shape_, item) : 0;
    return;
  }
  for (uint32_t index = 0; index < block->size(); ++index) {
    const Entry entry = (*block)[index];
    for (; !newcomers.empty() && shape_.compare(newcomers[0], entry) < 0; newcomers = newcomers.subspan(1))
      add_newcomer(newcomers[0]);
    if (!is_removed(entry)) run_.push_back(entry);
    entries_among_newcomers_ += is_among_newcomers() ? 1 : 0;
  }
  for (const Entry& entry : newcomers) add_newcomer(entry);
}

void Repacking::end_run() {
  packer_.pack(run_, items_);
  run_.clear();
}

ItemBytes Repacking::separator_before(size_t item) const {
  return separator_between(shape_, last_entry(shape_, items_[item - 1]), first_entry(shape_, items_[item]));
}

// Where keys ascend, the pages that they leave behind are full, and what lies beyond them gets a page of its own.
// Otherwise the pages are filled evenly.
Repacked Repacking::finish() {
  Repacked result;
  for (const ItemBytes item : items_) {
    result.bytes += TreeNode::space_for(item.size());
    result.entries += entries_in(shape_, item);
  }
  const bool fills_up = edit_.more_follow || item_after_newcomers_;
  const size_t most_bytes = fills_up || !edit_.removed.empty() ? kFullLeafBytes : kCrowdedBytes;
  const size_t pages =
      std::max(codec::divide_up(result.bytes, most_bytes), codec::divide_up(result.entries, kMaxLeafEntries));
  size_t first = 0;
  size_t bytes = 0;
  size_t entries = 0;
  const auto end_leaf = [&](size_t end) {
    result.leaves.push_back(
        {std::span(items_).subspan(first, end - first), first == 0 ? ItemBytes() : separator_before(first)});
    first = end;
    bytes = entries = 0;
  };
  for (size_t index = 0; index < items_.size(); ++index) {
    const size_t space = TreeNode::space_for(items_[index].size());
    const size_t count = entries_in(shape_, items_[index]);
    const bool is_full = bytes + space > kFullLeafBytes || entries + count > kMaxLeafEntries;
    const bool has_its_share = fills_up
                                   ? !edit_.more_follow && item_after_newcomers_ == index
                                   : result.leaves.size() + 1 < pages && (bytes + space / 2) * pages > result.bytes;
    if (index > first && pages > 1 && (is_full || has_its_share)) end_leaf(index);
    bytes += space;
    entries += count;
  }
  end_leaf(items_.size());
  return result;
}

}  // namespace

ItemBytes separator_between(const Shape& shape, const Entry& last, const Entry& first) {
  return bytes_of_tuple(
      shape.form_separator(first, shape.compare_keys(last, first) == 0 ? first.row : storage::kFirstRow));
}

Repacked repack(const Shape& shape, const TreeNode& leaf, const LeafEdit& edit) {
  return Repacking(shape, leaf, edit).finish();
}

Repacked halve(const Shape& shape, const TreeNode& leaf) {
  const uint32_t blocks = count_blocks(leaf);
  const Entry middle = first_entry(shape, leaf.bytes(blocks > 1 ? blocks / 2 : middle_loose_item(shape, leaf, blocks)));
  std::array<pg::Array<ItemBytes>, 2> halves;
  for (uint32_t index = 0; index < leaf.size(); ++index) {
    const ItemBytes item = leaf.bytes(index);
    const bool starts_left = shape.compare(first_entry(shape, item), middle) < 0;
    if (!starts_left || shape.compare(last_entry(shape, item), middle) < 0) {
      halves[starts_left ? 0 : 1].push_back(item);
      continue;
    }
    std::array<pg::Array<Entry>, 2> entries;
    const DecodedBlock& block = decoded(shape, item);
    for (uint32_t i = 0; i < block.size(); ++i)
      entries[shape.compare(block[i], middle) < 0 ? 0 : 1].push_back(block[i]);
    for (const int side : {0, 1}) halves[side].push_back(Packer(shape).encode(entries[side]));
  }
  // A block of one entry has become a loose one.
  for (const pg::Array<ItemBytes>& half : halves) {
    std::ranges::sort(half, [&](ItemBytes a, ItemBytes b) {
      EntrySpace first;
      EntrySpace second;
      return shape.compare(shape.read(a, first), shape.read(b, second)) < 0;
    });
  }
  Repacked result;
  result.leaves.push_back({halves[0], {}});
  result.leaves.push_back({halves[1], bytes_of_tuple(shape.form_separator(middle, middle.row))});
  return result;
}

}  // namespace colonnade::compact_index
