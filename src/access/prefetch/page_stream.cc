#include <algorithm>

#include "access/prefetch/page_stream.h"
#include "pg/boundary.h"

extern "C" {
#include "storage/buf_internals.h"
}

namespace colonnade::access {

// PrefetchBuffer() would tell too, but with a system call for each page that is missing.
bool is_cached(Relation relation, BlockNumber block) {
  BufferTag tag;
  InitBufferTag(&tag, &relation->rd_locator, MAIN_FORKNUM, block);
  const uint32 hash = BufTableHashCode(&tag);
  LWLockAcquire(BufMappingPartitionLock(hash), LW_SHARED);
  const bool found = BufTableLookup(&tag, hash) >= 0;
  LWLockRelease(BufMappingPartitionLock(hash));
  return found;
}

// A read stream shortens its distance with each page that is cached, and blocks on one that it is reading already.
// So it gets only the others.
void PageStream::want(BlockNumber block) {
  if (std::exchange(lately_wanted_[block % lately_wanted_.size()], block) == block) return;
  if (!is_cached(relation_, block)) wanted_.push_back(block);
}

uint64_t PageStream::window() const { return std::clamp<uint64_t>(2 * reached_, window_.least, window_.most); }

bool PageStream::list_more() {
  wanted_.clear();
  next_wanted_ = 0;
  if (!are_misses_known_slow()) return false;
  for (listed_ = std::max(listed_, reached_); wanted_.empty(); ++listed_) {
    if (listed_ >= reached_ + window() || !source_.list_pages(listed_, *this)) return false;
  }
  return true;
}

BlockNumber PageStream::next_block(ReadStream* /*stream*/, void* self, void* step) {
  auto& pages = *static_cast<PageStream*>(self);
  if (pages.next_wanted_ == pages.wanted_.size() && !pages.list_more()) return InvalidBlockNumber;
  *static_cast<uint64_t*>(step) = pages.listed_ - 1;
  ++pages.in_stream_;
  return pages.wanted_[pages.next_wanted_++];
}

// The source reads pages of its own, which rules out READ_STREAM_USE_BATCHING.
void PageStream::begin() {
  MemoryContext caller = MemoryContextSwitchTo(context_);
  stream_ = read_stream_begin_relation(READ_STREAM_FULL, nullptr, relation_, MAIN_FORKNUM, kCallback<next_block>, this,
                                       sizeof(uint64_t));
  MemoryContextSwitchTo(caller);
  listed_at_begin_ = listed_ = std::max(listed_, reached_);
  missed_at_begin_ = pages_missed();
}

void PageStream::end() {
  if (stream_ != nullptr) read_stream_end(std::exchange(stream_, nullptr));
  in_stream_ = 0;
}

// Each page that is taken lets the stream start another read.
bool PageStream::take_page() {
  void* step = nullptr;
  const Buffer buffer = read_stream_next_buffer(stream_, &step);
  if (!BufferIsValid(buffer)) return false;
  ReleaseBuffer(buffer);
  due_ = *static_cast<uint64_t*>(step);
  ++counts_.pages;
  counts_.distance_sum += in_stream_--;
  return true;
}

void PageStream::reach_unpinned(uint64_t step) {
  if (step < listed_) return;
  reached_ = step;
  begin();
  while (take_page()) CHECK_FOR_INTERRUPTS();
  end();
}

bool PageStream::advance(uint64_t step) {
  reached_ = step;
  if (stream_ == nullptr) begin();
  while (take_page()) {
    if (due_ > step) return true;
  }
  // The stream has met the window's end. A new one starts halfway there.
  end();
  due_ = step + 1 + (std::max(listed_, step) - step) / 2;
  return are_misses_known_slow() && (pages_missed() != missed_at_begin_ || listed_ == listed_at_begin_);
}

void PageStream::stop() {
  end();
  wanted_.release();
  next_wanted_ = 0;
  lately_wanted_ = {};
  reached_ = listed_ = due_ = 0;
}

}  // namespace colonnade::access
