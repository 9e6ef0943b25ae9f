#include "compact_index/vacuum.h"

#include <algorithm>

#include "compact_index/insert.h"
#include "compact_index/leaf_copy.h"
#include "compact_index/locked_leaf.h"
#include "compact_index/pending_keys.h"
#include "pg/injection_point.h"
#include "storage/page_change.h"
#include "storage/wal.h"

extern "C" {
#include "commands/vacuum.h"
#include "storage/indexfsm.h"
#include "storage/predicate.h"
}

namespace colonnade::compact_index {
namespace {

using storage::TreeNode;

Place place_at(const Shape& shape, const Fence& fence) {
  return fence.exists() ? shape.place_of(fence.entry()) : Place{};
}

void wait_for_pins(Relation index, BlockNumber block) {
  const Buffer buffer = ReadBuffer(index, block);
  LockBufferForCleanup(buffer);
  UnlockReleaseBuffer(buffer);
}

size_t count_entries(const Shape& shape, const TreeNode& leaf) {
  size_t count = 0;
  for (uint32_t index = 0; index < leaf.size(); ++index) count += entries_in(shape, leaf.bytes(index));
  return count;
}

// Leaves slack, so that the next write doesn't split them again.
bool fit_together(const Shape& shape, const TreeNode& left, const TreeNode& right) {
  return left.size() == 0 || right.size() == 0 ||
         (left.used_space() + right.used_space() <= TreeNode::kCapacity * 3 / 4 &&
          count_entries(shape, left) + count_entries(shape, right) <= kMaxLeafEntries * 3 / 4);
}

void merge(Relation index, Buffer parent, uint32_t right_index, Buffer left, Buffer right) {
  const TreeNode first(left);
  const TreeNode second(right);
  std::array<ItemBytes, 2 * TreeNode::kMaxItems> items;
  ItemBytes* end = second.list(0, count_blocks(second), first.list(0, count_blocks(first), items.data()));
  end = second.list(count_blocks(second), second.size(), first.list(count_blocks(first), first.size(), end));
  PGAlignedBlock image;
  build_node(image, 0, {items.data(), end});
  PredicateLockPageCombine(index, BufferGetBlockNumber(right), BufferGetBlockNumber(left));
  pg::injection_point("leaves merging");
  storage::PageChange change(index);
  change.remove_item(parent, right_index);
  change.replace_page(left, image);
  change.set(right, storage::trailer_of(BufferGetPage(right)).kind, storage::PageKind::kUnlinked);
  change.commit();
  storage::log_pin_wait(index, BufferGetBlockNumber(right));
}

// With its left neighbour, if they have one parent.
bool try_merge_leaf(const Shape& shape, const Place& place) {
  Relation index = shape.index();
  if (!lock_spanning_keys(index, false)) return false;
  Fences fences;
  const Buffer parent = lock_node(shape, place, Side::kFrom, 1, BUFFER_LOCK_EXCLUSIVE, fences);
  const uint32_t right_index = child_for(shape, TreeNode(parent), place, Side::kFrom, fences);
  bool merges = right_index > 0;
  if (merges) {
    const Buffer left = lock_child(shape, parent, right_index - 1, BUFFER_LOCK_EXCLUSIVE);
    const Buffer right = lock_child(shape, parent, right_index, BUFFER_LOCK_EXCLUSIVE);
    merges = fit_together(shape, TreeNode(left), TreeNode(right)) && IsBufferCleanupOK(right);
    if (merges) merge(index, parent, right_index, left, right);
    UnlockReleaseBuffer(right);
    UnlockReleaseBuffer(left);
  }
  UnlockReleaseBuffer(parent);
  unlock_spanning_keys(index);
  return merges;
}

class Sweep {
 public:
  Sweep(Relation index, IndexBulkDeleteResult& result, IndexBulkDeleteCallback is_dead, void* state)
      : shape_(index), result_(result), is_dead_(is_dead), state_(state) {}

  // False after the last leaf.
  bool clean_next_leaf();

 private:
  Shape shape_;
  IndexBulkDeleteResult& result_;
  IndexBulkDeleteCallback is_dead_;
  void* state_;
  LeafCopy copy_{shape_};
  LockedLeaf leaf_{shape_};
  Fence start_;
  Fence end_;
  uint32_t last_used_space_ = TreeNode::kCapacity;  // At most.
};

// A leaf that has been split since its copy loses the entries that it still has, and the sweep goes on where it ends.
bool Sweep::clean_next_leaf() {
  const Place start = place_at(shape_, start_);
  copy_.read(start, Side::kFrom);
  end_.set(shape_, copy_.fences().high);
  pg::Array<RowNumber> dead;
  size_t entries = 0;
  for (; const Entry* entry = copy_.cursor().step(true); ++entries) {
    ItemPointerData tid = make_tid(entry->row);
    if (is_dead_(&tid, state_)) dead.push_back(entry->row);
  }
  if (!dead.empty()) {
    std::ranges::sort(dead);
    leaf_.lock(start);
    end_.set(shape_, leaf_.fences().high);
    if (leaf_.edit({.removed = dead}) != LockedLeaf::Outcome::kDone) return true;
  }
  wait_for_pins(shape_.index(), copy_.block());
  result_.tuples_removed += double(dead.size());
  result_.num_index_tuples += double(entries - dead.size());

  const uint32_t used_space = dead.empty() ? copy_.node().used_space() : 0;
  const bool may_merge = std::exchange(last_used_space_, used_space) == 0 || used_space < TreeNode::kCapacity / 4;
  if (may_merge && try_merge_leaf(shape_, start)) ++result_.pages_newly_deleted;
  if (end_.exists() && start_.exists() && shape_.compare(end_.entry(), start_.entry()) <= 0)
    report_damage(shape_.index(), "Its separators are out of order.");
  start_.set(shape_, end_);
  return end_.exists();
}

}  // namespace

IndexBulkDeleteResult* bulk_delete(IndexVacuumInfo* info, IndexBulkDeleteResult* result,
                                   IndexBulkDeleteCallback is_dead, void* state) {
  flush_pending_keys(info->index);
  if (result == nullptr) result = pg::make_zeroed<IndexBulkDeleteResult>(1);
  result->num_index_tuples = 0;
  Sweep sweep(info->index, *result, is_dead, state);
  MemoryContext scratch = AllocSetContextCreate(CurrentMemoryContext, "colonnade index vacuum", ALLOCSET_DEFAULT_SIZES);
  MemoryContext caller = MemoryContextSwitchTo(scratch);
  for (; sweep.clean_next_leaf(); MemoryContextReset(scratch)) vacuum_delay_point(false);
  MemoryContextSwitchTo(caller);
  MemoryContextDelete(scratch);
  return result;
}

// Also finds the pages that a crash or an error left unused. With nothing deleted, the statistics stay as they are.
IndexBulkDeleteResult* vacuum_cleanup(IndexVacuumInfo* info, IndexBulkDeleteResult* result) {
  if (info->analyze_only || result == nullptr) return result;
  result->num_pages = RelationGetNumberOfBlocks(info->index);
  result->pages_free = 0;
  for (BlockNumber block = 0; block < result->num_pages; ++block) {
    vacuum_delay_point(false);
    const Buffer buffer = ReadBufferExtended(info->index, MAIN_FORKNUM, block, RBM_NORMAL, info->strategy);
    LockBuffer(buffer, BUFFER_LOCK_SHARE);
    const bool is_free = is_free_page(BufferGetPage(buffer));
    UnlockReleaseBuffer(buffer);
    if (is_free) RecordFreeIndexPage(info->index, block);
    result->pages_free += is_free ? 1 : 0;
  }
  result->pages_deleted = result->pages_free;
  if (result->pages_free > 0) IndexFreeSpaceMapVacuum(info->index);
  return result;
}

}  // namespace colonnade::compact_index
