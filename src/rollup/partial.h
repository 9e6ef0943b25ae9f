// A stored partial, as far as a scan needs it. Ordinary C++.
#pragma once

#include <map>

#include "codec/column_reader.h"
#include "rollup/store.h"
#include "vector/vector.h"

namespace colonnade::rollup {

class Partial final : codec::ByteSource {
 public:
  // These two copy their bytes, and give false if the partial is gone.
  bool open(Relation index, const Entry& entry, std::span<const int> parts);
  bool open_row_cells();

  void release_memory() {
    bytes_ = {};
    parts_.clear();
    replaced_.clear();
    replacements_ = {};
  }

  const Entry& entry() const { return entry_; }
  // For the cells from `piece * kBatchRows` on.
  Vector values(int part, const ValueType& type, uint32_t piece, Arena& arena);
  // From now on, values() gives these for some cells of a piece.
  void replace(int part, const ValueType& type, uint32_t piece, Rows cells, const Vector& values);
  // Each row's cell, or NULL. The numbers are not checked.
  codec::ColumnReader& row_cells() { return row_cells_; }

 private:
  const uint8_t* view(uint32_t offset, uint32_t length) override;
  bool load(uint32_t offset, uint32_t length);
  bool open_column(uint32_t start, int column, uint32_t rows, codec::ColumnReader& reader);

  Relation index_ = nullptr;
  Entry entry_{};
  GrowingArray<uint8_t> bytes_;
  std::map<int, codec::ColumnReader> parts_;
  std::map<std::pair<int, uint32_t>, Vector> replaced_;
  Arena replacements_;
  codec::ColumnReader row_cells_;
};

}  // namespace colonnade::rollup
