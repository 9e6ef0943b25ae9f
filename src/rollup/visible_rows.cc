#include "rollup/visible_rows.h"

#include <numeric>

#include "codec/row_masks.h"
#include "pg/boundary.h"

namespace colonnade::rollup {

using codec::RowMask;

uint32_t CellSet::finish() {
  runs_.clear();
  for (uint32_t cell = 0; cell < flags_.size(); ++cell) {
    if (flags_[cell] == 0) continue;
    if (cell == 0 || flags_[cell - 1] == 0) runs_.push_back({cell, cell});
    runs_.back().max = cell;
  }
  return flags_.size() - std::ranges::count(flags_, 0);
}

// Cells are numbered as they first occur, so a vector has only a narrow range of them.
void CellSet::add_rows(codec::ColumnReader& row_cells, uint32_t vector, RowMask& rows) const {
  constexpr int kMostRunsToSelect = 2;
  if (runs_.empty()) return;
  const codec::VectorInfo info = row_cells.info(vector);
  const auto first = std::ranges::lower_bound(runs_, info.min, {}, &Bounds::max);
  const auto end = info.has_bounds ? std::ranges::upper_bound(runs_, info.max, {}, &Bounds::min) : first;
  RowMask some;
  if (end - first <= kMostRunsToSelect) {
    for (auto run = first; run < end; ++run) {
      row_cells.select_between(vector, run->min, run->max, some);
      codec::unite(rows, some);
    }
    return;
  }
  std::array<int64_t, kBatchRows> cells;
  row_cells.decode_words(vector, cells.data());
  row_cells.decode_nulls(vector, some);
  for (uint32_t row = 0; row < info.rows; ++row)
    rows.words[row / 64] |= uint64_t{flags_.at(cells[row])} << row % 64 & ~some.words[row / 64];
}

storage::StoredBatch& VisibleRows::start(storage::GroupReader& group) {
  shape_ = group.shape();
  counts_.assign(codec::divide_up(shape_.rows, kBatchRows), 0);
  masks_.resize(vectors());
  stored_.open(group, 0, vectors());
  return stored_;
}

void VisibleRows::add(uint32_t vector, const RowMask& rows, uint32_t count) {
  if (counts_[vector] == 0) masks_[vector] = {};
  codec::unite(masks_[vector], rows);
  counts_[vector] += count;
}

void VisibleRows::release() {
  group_.close();
  stored_.release_memory();
  masks_ = std::vector<RowMask>();
}

uint32_t VisibleRows::count() const { return std::accumulate(counts_.begin(), counts_.end(), 0U); }

RowMask VisibleRows::of(uint32_t vector) const {
  return has_all_of(vector) ? RowMask::of_range(0, rows_in(vector)) : counts_[vector] == 0 ? RowMask() : masks_[vector];
}

storage::StoredBatch& VisibleRows::read(uint32_t vector) {
  check_interrupts();
  group_.open(table_, shape_);
  stored_.open(group_, vector);
  return stored_;
}

}  // namespace colonnade::rollup
