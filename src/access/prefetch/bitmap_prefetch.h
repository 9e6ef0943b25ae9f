#pragma once

#include "access/prefetch/row_pages.h"
#include "access/prefetch/step_queue.h"

extern "C" {
#include "nodes/tidbitmap.h"
}

namespace colonnade::access {

// Gives the blocks of a bitmap, and reads their rows' pages ahead. Server-style.
class BitmapPrefetch final : private RowPages {
 public:
  BitmapPrefetch(Relation table, ColumnChoice columns, TBMIterator& iterator);

  // In place of tbm_iterate().
  bool next(TBMIterateResult& block);
  // Drops all pins, and the blocks that were taken from the iterator.
  void reset();

  const PrefetchCounts& counts() const { return stream_.counts(); }

 private:
  std::optional<storage::RowRange> rows_at(uint64_t step) override;
  bool take_until(uint64_t step);

  TBMIterator& iterator_;
  bool is_exhausted_ = false;
  StepQueue<TBMIterateResult> blocks_;
  PageStream stream_;
  MissSampler sampler_;
  bool is_reading_ = false;
  int64_t missed_when_paused_ = 0;
};

}  // namespace colonnade::access
