#pragma once

#include <vector>

#include "rollup/partial.h"
#include "storage/stored_batch.h"

namespace colonnade::rollup {

// Some cells of a partial.
class CellSet {
 public:
  explicit CellSet(uint32_t cells = 0) : flags_(cells) {}

  bool has(uint32_t cell) const { return flags_[cell] != 0; }
  void clear(uint32_t cells) { flags_.assign(cells, 0); }
  void add(int64_t cell) { flags_.at(cell) = 1; }
  // A byte for each cell.
  std::span<uint8_t> flags_of(uint32_t piece) {
    return std::span(flags_)
        .subspan(size_t{piece} * kBatchRows)
        .first(std::min<size_t>(kBatchRows, flags_.size() - size_t{piece} * kBatchRows));
  }

  // After the last change. Returns how many there are.
  uint32_t finish();
  // Adds the rows of a vector that belong to them.
  void add_rows(codec::ColumnReader& row_cells, uint32_t vector, codec::RowMask& rows) const;

 private:
  std::vector<uint8_t> flags_;
  std::vector<Bounds> runs_;
};

// Which rows of a group a scan sees, and their values. Ordinary C++.
class VisibleRows {
 public:
  VisibleRows(Relation table, const std::vector<int>& columns)
      : table_(table), stored_(RelationGetDescr(table), columns) {}

  // With none. The result is the whole group as a stretch.
  storage::StoredBatch& start(storage::GroupReader& group);
  void add(uint32_t vector, const codec::RowMask& rows, uint32_t count);
  void add_whole(uint32_t vector) { counts_[vector] = rows_in(vector); }
  void release();

  uint32_t vectors() const { return counts_.size(); }
  uint32_t rows_in(uint32_t vector) const { return std::min(kBatchRows, shape_.rows - vector * kBatchRows); }
  uint32_t count() const;
  bool has_all_of(uint32_t vector) const { return counts_[vector] == rows_in(vector); }
  codec::RowMask of(uint32_t vector) const;
  // All of its rows, until the next call.
  storage::StoredBatch& read(uint32_t vector);

 private:
  Relation table_;
  storage::GroupShape shape_{};
  std::vector<codec::RowMask> masks_;  // They count only where some rows are visible, but not all.
  std::vector<uint16_t> counts_;
  storage::GroupReader group_;
  storage::StoredBatch stored_;
};

}  // namespace colonnade::rollup
