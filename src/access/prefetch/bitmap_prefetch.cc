#include <array>

#include "access/prefetch/bitmap_prefetch.h"

namespace colonnade::access {
namespace {

constexpr PageStream::Window kWindow{16, 4096};
// The blocks that one worker has looked at are lost to the others.
constexpr PageStream::Window kSharedWindow{16, 256};

}  // namespace

BitmapPrefetch::BitmapPrefetch(Relation table, ColumnChoice columns, TBMIterator& iterator)
    : RowPages(table, columns), iterator_(iterator), stream_(table, *this, iterator.shared ? kSharedWindow : kWindow) {}

bool BitmapPrefetch::take_until(uint64_t step) {
  while (blocks_.end() <= step && !is_exhausted_) {
    TBMIterateResult block;
    is_exhausted_ = !tbm_iterate(&iterator_, &block);
    if (!is_exhausted_) blocks_.push(block);
  }
  return step < blocks_.end();
}

std::optional<storage::RowRange> BitmapPrefetch::rows_at(uint64_t step) {
  if (!take_until(step)) return std::nullopt;
  TBMIterateResult& block = blocks_[step];
  const storage::RowNumber start = storage::first_row_of(block.blockno);
  if (block.lossy) return storage::RowRange{start, start + storage::kBlockRows};

  std::array<OffsetNumber, TBM_MAX_TUPLES_PER_PAGE> offsets;
  const int count = tbm_extract_page_tuple(&block, offsets.data(), offsets.size());
  if (count == 0) return storage::RowRange{start, start};
  return storage::RowRange{start + (offsets[0] - 1), start + offsets[count - 1]};
}

bool BitmapPrefetch::next(TBMIterateResult& block) {
  const uint64_t step = blocks_.first();
  if (!take_until(step)) {
    reset();
    return false;
  }
  if (is_reading_ || pages_missed() != missed_when_paused_) {
    is_reading_ = (is_reading_ || sampler_.are_misses_slow()) && stream_.reach(step);
    missed_when_paused_ = pages_missed();
  }
  block = blocks_[step];
  blocks_.drop_before(step + 1);
  return true;
}

void BitmapPrefetch::reset() {
  stream_.stop();
  release();
  blocks_.clear();
  is_exhausted_ = false;
  is_reading_ = false;
  missed_when_paused_ = pages_missed();
}

}  // namespace colonnade::access
