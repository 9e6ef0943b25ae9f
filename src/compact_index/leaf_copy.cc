#include "compact_index/leaf_copy.h"

#include <utility>

extern "C" {
#include "storage/predicate.h"
}

namespace colonnade::compact_index {

void LeafCopy::read(const Place& place, Side side, Snapshot reader, bool keeps_pin) {
  CHECK_FOR_INTERRUPTS();
  release();
  if (page_ == nullptr) page_ = static_cast<Page>(MemoryContextAlloc(context_, BLCKSZ));
  current_ = 1 - current_;
  const Buffer leaf = lock_node(*shape_, place, side, 0, BUFFER_LOCK_SHARE, fences_[current_]);
  if (reader != nullptr) PredicateLockPage(shape_->index(), BufferGetBlockNumber(leaf), reader);
  const PageHeaderData& header = *storage::header_of(BufferGetPage(leaf));
  memcpy(page_, &header, header.pd_lower);
  memcpy(page_ + header.pd_upper, BufferGetPage(leaf) + header.pd_upper, BLCKSZ - header.pd_upper);
  block_ = BufferGetBlockNumber(leaf);
  LockBuffer(leaf, BUFFER_LOCK_UNLOCK);
  keeps_pin ? void(pinned_ = leaf) : ReleaseBuffer(leaf);
  cursor_.open(page_);
  cursor_.seek(place);
}

bool LeafCopy::read_next(bool forward, Snapshot reader, bool keeps_pin) {
  const Fence& fence = forward ? fences().high : fences().low;
  if (!fence.exists()) return false;
  const Entry passed = fence.entry();
  read(shape_->place_of(passed), forward ? Side::kFrom : Side::kBefore, reader, keeps_pin);
  const Fence& next = forward ? fences().high : fences().low;
  if (next.exists() && shape_->compare(next.entry(), passed) != (forward ? 1 : -1))
    report_damage(shape_->index(), "Its separators are out of order.");
  return true;
}

void LeafCopy::release() {
  block_ = InvalidBlockNumber;
  if (BufferIsValid(pinned_)) ReleaseBuffer(std::exchange(pinned_, InvalidBuffer));
}

bool LeafCopy::covers(const Place& place, Side side) const {
  const auto is_passed = [&](const Fence& fence) {
    return shape_->compare(fence.entry(), place) < (side == Side::kFrom ? 1 : 0);
  };
  return BlockNumberIsValid(block_) && (!fences().low.exists() || is_passed(fences().low)) &&
         (!fences().high.exists() || !is_passed(fences().high));
}

Place LeafCopy::start() const { return fences().low.exists() ? shape_->place_of(fences().low.entry()) : Place{}; }

}  // namespace colonnade::compact_index
