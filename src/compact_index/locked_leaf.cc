#include "compact_index/locked_leaf.h"

#include <algorithm>

#include "compact_index/leaf_cursor.h"
#include "pg/injection_point.h"
#include "storage/page_change.h"

extern "C" {
#include "storage/predicate.h"
}

namespace colonnade::compact_index {
namespace {

using storage::PageChange;
using storage::TreeNode;

// Each lookup searches the loose entries too, and a scan merges them.
constexpr uint32_t kLooseEntriesPerRepacking = 64;
// With their parent, they are one WAL record.
constexpr size_t kMostLeaves = PageChange::kMaxPages - 1;

void build_leaf(PGAlignedBlock& image, std::span<const ItemBytes> items) {
  std::array<ItemBytes, TreeNode::kMaxItems> ordered;
  auto* end =
      std::ranges::remove_copy_if(items, std::ranges::copy_if(items, ordered.data(), is_block).out, is_block).out;
  build_node(image, 0, {ordered.data(), end});
}

}  // namespace

void LockedLeaf::lock(const Place& place) {
  CHECK_FOR_INTERRUPTS();
  place_ = &place;
  has_split_ = false;
  leaf_ = lock_node(*shape_, place, Side::kFrom, takes_parent_ ? 1 : 0, BUFFER_LOCK_EXCLUSIVE, fences_);
  if (!takes_parent_) return;
  parent_ = leaf_;
  index_in_parent_ = child_for(*shape_, TreeNode(parent_), place, Side::kFrom, fences_);
  leaf_ = lock_child(*shape_, parent_, index_in_parent_, BUFFER_LOCK_EXCLUSIVE);
}

void LockedLeaf::unlock() {
  UnlockReleaseBuffer(std::exchange(leaf_, InvalidBuffer));
  if (BufferIsValid(parent_)) UnlockReleaseBuffer(std::exchange(parent_, InvalidBuffer));
}

bool LockedLeaf::try_add_loose(std::span<const Entry> entries) const {
  const TreeNode leaf(leaf_);
  const uint32_t blocks = count_blocks(leaf);
  if ((leaf.size() - blocks) % kLooseEntriesPerRepacking + entries.size() >= kLooseEntriesPerRepacking) return false;
  std::array<std::pair<ItemBytes, uint32_t>, kLooseEntriesPerRepacking> insertions;
  size_t space = 0;
  for (uint32_t i = 0; i < entries.size(); ++i) {
    insertions[i] = {bytes_of_tuple(shape_->form(entries[i])),
                     i + first_item_from(*shape_, leaf, blocks, leaf.size(), shape_->place_of(entries[i]))};
    space += TreeNode::space_for(insertions[i].first.size());
  }
  if (space > leaf.free_space()) return false;
  PageChange change(shape_->index());
  for (const auto& [item, index] : std::span(insertions).first(entries.size())) change.insert_item(leaf_, index, item);
  change.commit();
  return true;
}

// False if it needs the parent, or room there.
bool LockedLeaf::try_write(std::span<const NewLeaf> leaves, TransactionId conflict) {
  Relation index = shape_->index();
  uint32_t space = 0;
  for (const NewLeaf& leaf : leaves.subspan(1))
    space += TreeNode::space_for(leaf.separator.size() + sizeof(BlockNumber));
  takes_parent_ = space > 0;
  if (takes_parent_ && !BufferIsValid(parent_)) return false;
  if (takes_parent_ && TreeNode(parent_).free_space() < space) {
    lacking_space_ = space;
    return false;
  }
  std::array<PGAlignedBlock, kMostLeaves> images;
  std::array<Buffer, kMostLeaves> buffers{leaf_};
  std::array<ItemBytes, kMostLeaves> downlinks;
  for (size_t i = 0; i < leaves.size(); ++i) {
    build_leaf(images[i], leaves[i].items);
    if (i == 0) continue;
    buffers[i] = allocate_node(index);
    downlinks[i] = make_downlink(leaves[i].separator, BufferGetBlockNumber(buffers[i]));
    PredicateLockPageSplit(index, block(), BufferGetBlockNumber(buffers[i]));
    pg::injection_point("leaf allocated");
  }
  PageChange change(index, storage::conflict_horizon(conflict));
  for (uint32_t i = 1; i < leaves.size(); ++i) change.insert_item(parent_, index_in_parent_ + i, downlinks[i]);
  for (size_t i = 0; i < leaves.size(); ++i) change.replace_page(buffers[i], images[i]);
  change.commit();
  for (size_t i = 1; i < leaves.size(); ++i) UnlockReleaseBuffer(buffers[i]);
  has_split_ = leaves.size() > 1;
  return true;
}

LockedLeaf::Outcome LockedLeaf::edit(const LeafEdit& edit, TransactionId conflict) {
  if (!edit.added.empty()) CheckForSerializableConflictIn(shape_->index(), nullptr, block());
  Outcome outcome = Outcome::kAgain;
  if (edit.removed.empty() && try_add_loose(edit.added)) {
    takes_parent_ = false;
    outcome = Outcome::kDone;
  } else {
    MemoryContext scratch = AllocSetContextCreate(CurrentMemoryContext, "colonnade leaf", ALLOCSET_DEFAULT_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(scratch);
    const Repacked next = repack(*shape_, TreeNode(leaf_), edit);
    if (next.entries > 0) bytes_per_entry_ = double(next.bytes) / double(next.entries);
    if (next.leaves.size() <= kMostLeaves) {
      if (try_write(next.leaves, conflict)) outcome = Outcome::kDone;
    } else if (edit.added.size() > 1) {
      outcome = Outcome::kTooMany;
    } else {
      try_write(halve(*shape_, TreeNode(leaf_)).leaves, InvalidTransactionId);
    }
    MemoryContextSwitchTo(caller);
    MemoryContextDelete(scratch);
  }
  unlock();
  if (lacking_space_ > 0) make_room(*shape_, *place_, 1, std::exchange(lacking_space_, 0));
  return outcome;
}

}  // namespace colonnade::compact_index
