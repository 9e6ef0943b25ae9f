#include "compact_index/vacuum.h"

#include <algorithm>

#include "compact_index/leaf_copy.h"
#include "compact_index/locked_leaf.h"
#include "compact_index/locks.h"
#include "compact_index/pending_keys.h"
#include "compact_index/shift.h"

extern "C" {
#include "commands/vacuum.h"
#include "storage/indexfsm.h"
}

namespace colonnade::compact_index {
namespace {

Place place_at(const Shape& shape, const Fence& fence) {
  return fence.exists() ? shape.place_of(fence.entry()) : Place{};
}

void wait_for_pins(Relation index, BlockNumber block) {
  const Buffer buffer = ReadBuffer(index, block);
  LockBufferForCleanup(buffer);
  UnlockReleaseBuffer(buffer);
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
  Fences shifted_;
  bool has_gap_ = false;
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

  // Deletes open a gap, which moves along until a whole leaf is free.
  constexpr double kLeastFree = 0.4;
  const bool shifts = std::exchange(has_gap_, !dead.empty()) || has_gap_ || copy_.node().size() == 0;
  Shift shift = shifts ? shift_left(shape_, start, kLeastFree, shifted_) : Shift::kNone;
  if (shift == Shift::kIsFirstChild && try_merge_node(shape_, start, 1))
    shift = shift_left(shape_, start, kLeastFree, shifted_);
  has_gap_ = has_gap_ || shift == Shift::kSome || shift == Shift::kAll;
  result_.pages_newly_deleted += shift == Shift::kAll ? 1 : 0;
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
  lock_index(info->index, IndexLock::kSweep, true);
  Sweep sweep(info->index, *result, is_dead, state);
  MemoryContext scratch = AllocSetContextCreate(CurrentMemoryContext, "colonnade index vacuum", ALLOCSET_DEFAULT_SIZES);
  MemoryContext caller = MemoryContextSwitchTo(scratch);
  for (; sweep.clean_next_leaf(); MemoryContextReset(scratch)) vacuum_delay_point(false);
  MemoryContextSwitchTo(caller);
  MemoryContextDelete(scratch);
  unlock_index(info->index, IndexLock::kSweep);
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
