#include "exec/scan/scan_head.h"

#include "exec/node/operator.h"
#include "vector/row_selection.h"

namespace colonnade::exec {
namespace {

constexpr uint32_t kMaxRows = 3 * kBatchRows;
constexpr size_t kMaxBytes = size_t{256} << 10;
constexpr uint32_t kFirstSliceRows = 8;

// A table may have many partitions, so all of a process's scans have one budget.
size_t all_charged = 0;

}  // namespace

void ScanHead::charge(size_t bytes) { all_charged += bytes - std::exchange(charged_, bytes); }

void ScanHead::note(const ScannedBatch& scanned) {
  rows_read_ += scanned.visible_count;
  if (!is_recording()) return;
  Batch& batch = *scanned.batch;
  Selection selection;
  if (rows_read_ <= kMaxRows)
    rows_.append(scanned.encoded == nullptr
                     ? batch
                     : selection.of(batch, rows_in(scanned.visible, batch.size(), batch.arena())));
  has_long_rows_ = rows_.bytes() > kMaxBytes;
  if (has_long_rows_ || rows_read_ > kMaxRows) {
    rows_ = rows_.without_rows();
    arena_ = {};
    charge(0);
  }
  next_row_ = rows_.size();
}

bool ScanHead::is_passed() const { return rows_read_ > kMaxRows; }

bool ScanHead::rewind() {
  next_row_ = 0;
  if (is_recording()) return true;
  const uint64_t rows = std::exchange(rows_read_, 0);
  if (rows > 0 && rows <= kMaxRows && !has_long_rows_ && all_charged < work_mem_bytes()) charge(2 * kMaxBytes);
  return false;
}

Batch* ScanHead::next() {
  if (next_row_ == rows_.size()) return nullptr;
  arena_.reset();
  const uint32_t count = std::min({kFirstSliceRows + 3 * next_row_, rows_.size() - next_row_, rows_.batch_rows()});
  return &slice_.of(rows_, consecutive(std::exchange(next_row_, next_row_ + count), count, arena_), arena_);
}

}  // namespace colonnade::exec
