#include "compact_index/leaf_cursor.h"

namespace colonnade::compact_index {
namespace {

// The first of [first, end) for which `is_before` is false.
template <class IsBefore>
uint32_t bisect(uint32_t first, uint32_t end, IsBefore is_before) {
  while (first < end) {
    const uint32_t middle = (first + end) / 2;
    is_before(middle) ? first = middle + 1 : end = middle;
  }
  return first;
}

}  // namespace

uint32_t count_blocks(const storage::TreeNode& leaf) {
  return bisect(0, leaf.size(), [&](uint32_t index) { return is_block(leaf.bytes(index)); });
}

uint32_t first_item_from(const Shape& shape, const storage::TreeNode& node, uint32_t first, uint32_t end,
                         const Place& place) {
  EntrySpace space;
  return bisect(first, end,
                [&](uint32_t index) { return shape.compare(shape.read(node.bytes(index), space), place) < 0; });
}

void LeafCursor::open(Page page) {
  leaf_ = storage::TreeNode(page);
  blocks_ = count_blocks(leaf_);
  is_decoded_ = false;
  read_loose_ = UINT32_MAX;
}

void LeafCursor::enter_block(uint32_t block) {
  if (is_decoded_ && block == block_) return;
  is_decoded_ = false;
  if (!is_block(leaf_.bytes(block))) report_damage(shape_->index(), "A leaf's items are out of order.");
  decoded_.decode(*shape_, leaf_.bytes(block_ = block));
  is_decoded_ = true;
}

void LeafCursor::seek(const Place& place) {
  loose_ = first_item_from(*shape_, leaf_, blocks_, leaf_.size(), place);
  if (blocks_ == 0) return;
  const auto is_before = [&](uint32_t index) { return shape_->compare(decoded_[index], place) < 0; };
  // The next place is often in the same block.
  if (!is_decoded_ || !is_before(0) || is_before(decoded_.size() - 1))
    enter_block(std::max(first_item_from(*shape_, leaf_, 0, blocks_, place), 1U) - 1);
  packed_ = bisect(0, decoded_.size(), is_before);
}

bool LeafCursor::has_packed_entry(bool forward) {
  if (blocks_ == 0) return false;
  if (packed_ != (forward ? decoded_.size() : 0)) [[likely]]
    return true;
  if (block_ == (forward ? blocks_ - 1 : 0)) return false;
  enter_block(forward ? block_ + 1 : block_ - 1);
  packed_ = forward ? 0 : decoded_.size();
  return true;
}

const Entry* LeafCursor::step(bool forward) {
  const uint32_t behind = forward ? 0 : 1;
  const bool has_packed = has_packed_entry(forward);
  if (has_packed) packed_entry_ = decoded_[packed_ - behind];
  if (loose_ != (forward ? leaf_.size() : blocks_)) {
    if (read_loose_ != loose_ - behind) loose_entry_ = shape_->read(leaf_.bytes(loose_ - behind), loose_space_);
    read_loose_ = loose_ - behind;
    if (!has_packed || (shape_->compare(loose_entry_, packed_entry_) < 0) == forward) {
      forward ? ++loose_ : --loose_;
      return &loose_entry_;
    }
  }
  if (!has_packed) return nullptr;
  forward ? ++packed_ : --packed_;
  return &packed_entry_;
}

}  // namespace colonnade::compact_index
