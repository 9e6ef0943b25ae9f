#include "exec/scan/scan_head.h"

#include "vector/row_selection.h"

namespace colonnade::exec {
namespace {

constexpr uint32_t kMaxRows = 3 * kBatchRows;
constexpr size_t kMaxBytes = size_t{256} << 10;
constexpr uint32_t kFirstSliceRows = 8;

}  // namespace

void ScanHead::note(const ScannedBatch& scanned) {
  rows_read_ += scanned.visible_count;
  is_recording_ = is_recording_ && rows_read_ <= kMaxRows && rows_.bytes() <= kMaxBytes;
  if (!is_recording_) return;
  Batch& batch = *scanned.batch;
  Selection selection;
  rows_.append(scanned.encoded == nullptr ? batch
                                          : selection.of(batch, rows_in(scanned.visible, batch.size(), batch.arena())));
  next_row_ = rows_.size();
}

bool ScanHead::rewind() {
  next_row_ = 0;
  if (is_recording_) return true;
  is_recording_ = rows_read_ > 0 && rows_read_ <= kMaxRows && rows_.bytes() <= kMaxBytes;
  rows_read_ = 0;
  rows_.clear();
  return false;
}

Batch* ScanHead::next() {
  if (next_row_ == rows_.size()) return nullptr;
  arena_.reset();
  const uint32_t count = std::min({kFirstSliceRows + 3 * next_row_, rows_.size() - next_row_, rows_.batch_rows()});
  return &slice_.of(rows_, consecutive(std::exchange(next_row_, next_row_ + count), count, arena_), arena_);
}

}  // namespace colonnade::exec
