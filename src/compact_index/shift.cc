#include "compact_index/shift.h"

#include "compact_index/leaf_cursor.h"
#include "compact_index/locks.h"
#include "compact_index/repacking.h"
#include "pg/injection_point.h"
#include "storage/page_change.h"

extern "C" {
#include "storage/predicate.h"
}

namespace colonnade::compact_index {
namespace {

using storage::TreeNode;

// The items of the right leaf that come before a separator.
struct Cut {
  uint32_t blocks;
  uint32_t loose_end;
  ItemBytes separator{};  // Empty if that is all of them.
};

size_t count_entries(const Shape& shape, const TreeNode& leaf) {
  size_t count = 0;
  for (uint32_t index = 0; index < leaf.size(); ++index) count += entries_in(shape, leaf.bytes(index));
  return count;
}

std::optional<Cut> choose_cut(const Shape& shape, const TreeNode& left, Page right_page) {
  const TreeNode right(right_page);
  const uint32_t blocks = count_blocks(right);
  size_t bytes = left.used_space();
  size_t entries = count_entries(shape, left);
  if (right.size() == 0 ||
      (bytes + right.used_space() <= kFullLeafBytes && entries + count_entries(shape, right) <= kMaxLeafEntries))
    return Cut{blocks, right.size()};
  std::optional<Cut> cut;
  EntrySpace space;
  for (uint32_t taken = 1, loose = blocks; taken < blocks; ++taken) {
    const Place next = shape.place_of(shape.read(right.bytes(taken), space));
    for (const uint32_t end = first_item_from(shape, right, loose, right.size(), next); loose < end; ++loose, ++entries)
      bytes += TreeNode::space_for(right.bytes(loose).size());
    bytes += TreeNode::space_for(right.bytes(taken - 1).size());
    entries += entries_in(shape, right.bytes(taken - 1));
    if (bytes > kFullLeafBytes || entries > kMaxLeafEntries) break;
    cut = {taken, loose};
  }
  if (!cut) return cut;
  const Entry first = shape.read(right.bytes(cut->blocks), space);
  LeafCursor cursor(shape);
  cursor.open(right_page);
  cursor.seek(shape.place_of(first));
  const Entry* last = cursor.step(false);
  if (last == nullptr) report_damage(shape.index(), "A leaf's items are out of order.");
  cut->separator = separator_between(shape, *last, first);
  return cut;
}

void move_items(Relation index, Buffer parent, uint32_t right_index, Buffer left, Buffer right, const Cut& cut) {
  const TreeNode first(left);
  const TreeNode second(right);
  std::array<ItemBytes, 2 * TreeNode::kMaxItems> items;
  ItemBytes* end = second.list(0, cut.blocks, first.list(0, count_blocks(first), items.data()));
  end = second.list(count_blocks(second), cut.loose_end, first.list(count_blocks(first), first.size(), end));
  PGAlignedBlock left_image;
  build_node(left_image, 0, {items.data(), end});
  end = second.list(cut.loose_end, second.size(), second.list(cut.blocks, count_blocks(second), items.data()));
  PGAlignedBlock right_image;
  build_node(right_image, 0, {items.data(), end});
  const bool is_freed = cut.separator.empty();
  if (is_freed) storage::trailer_of(right_image.data).kind = storage::PageKind::kUnlinked;
  const ItemBytes downlink = make_downlink(cut.separator, BufferGetBlockNumber(right));
  PredicateLockPageSplit(index, BufferGetBlockNumber(right), BufferGetBlockNumber(left));
  pg::injection_point("leaf shifting");
  storage::PageChange change(index);
  change.remove_item(parent, right_index);
  if (!is_freed) change.insert_item(parent, right_index, downlink);
  change.replace_page(left, left_image);
  change.replace_page(right, right_image);
  change.commit();
}

Shift shift_children(const Shape& shape, Buffer parent, uint32_t right_index, double least_free) {
  const Buffer left = lock_child(shape, parent, right_index - 1, BUFFER_LOCK_EXCLUSIVE);
  const Buffer right = lock_child(shape, parent, right_index, BUFFER_LOCK_EXCLUSIVE);
  const bool is_worthwhile =
      TreeNode(right).size() == 0 || TreeNode(left).free_space() >= least_free * TreeNode::kCapacity;
  std::optional<Cut> cut;
  if (is_worthwhile && IsBufferCleanupOK(right)) cut = choose_cut(shape, TreeNode(left), BufferGetPage(right));
  if (cut && TreeNode::space_for(cut->separator.size() + sizeof(BlockNumber)) >
                 TreeNode(parent).free_space() + TreeNode::space_for(TreeNode(parent).bytes(right_index).size()))
    cut.reset();
  if (cut) move_items(shape.index(), parent, right_index, left, right, *cut);
  const BlockNumber block = BufferGetBlockNumber(right);
  UnlockReleaseBuffer(right);
  UnlockReleaseBuffer(left);
  if (cut && cut->separator.empty()) give_back_node(shape.index(), block);
  return !cut ? Shift::kNone : cut->separator.empty() ? Shift::kAll : Shift::kSome;
}

}  // namespace

Shift shift_left(const Shape& shape, const Place& place, double least_free, Fences& fences) {
  const bool is_locked = lock_index(shape.index(), IndexLock::kSpanningKeys, false);
  const Buffer parent = lock_node(shape, place, Side::kFrom, 1, BUFFER_LOCK_EXCLUSIVE, fences);
  const uint32_t index = child_for(shape, TreeNode(parent), place, Side::kFrom, fences);
  const Shift shift = index == 0  ? Shift::kIsFirstChild
                      : is_locked ? shift_children(shape, parent, index, least_free)
                                  : Shift::kNone;
  UnlockReleaseBuffer(parent);
  if (is_locked) unlock_index(shape.index(), IndexLock::kSpanningKeys);
  return shift;
}

// Moving a gap that joins no other would gain nothing.
bool GapCloser::is_near(const Fence& start) {
  constexpr int kMostLeavesBetween = 3;
  if (!gap_end_.exists() || !start.exists()) return false;
  next_.set(*shape_, gap_end_);
  for (int between = 0; shape_->compare(next_.entry(), start.entry()) < 0; ++between) {
    if (between == kMostLeavesBetween) return false;
    UnlockReleaseBuffer(
        lock_node(*shape_, shape_->place_of(next_.entry()), Side::kFrom, 0, BUFFER_LOCK_SHARE, fences_));
    if (!fences_.high.exists()) return false;
    next_.set(*shape_, fences_.high);
  }
  return true;
}

void GapCloser::close_until(const Fence& end) {
  constexpr double kLeastFree = 0.15;
  if (!lock_index(shape_->index(), IndexLock::kSweep, false)) return;
  do {
    CHECK_FOR_INTERRUPTS();
    shift_left(*shape_, shape_->place_of(gap_end_.entry()), kLeastFree, fences_);
    gap_end_.set(*shape_, fences_.high);
  } while (gap_end_.exists() && (!end.exists() || shape_->compare(gap_end_.entry(), end.entry()) < 0));
  unlock_index(shape_->index(), IndexLock::kSweep);
}

// Several edits of one leaf fill all their pages but the last, and count as one.
void GapCloser::follow(const Fences& edited, bool has_split, bool more_follow) {
  if (!has_split && !continues_) return;
  if (!std::exchange(continues_, more_follow)) joins_ = is_near(edited.low);
  if (more_follow) return;
  if (joins_) close_until(edited.high);
  gap_end_.set(*shape_, edited.high);
}

}  // namespace colonnade::compact_index
