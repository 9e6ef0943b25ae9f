#pragma once

#include <vector>

#include "vector/batch.h"
#include "vector/column_store.h"

namespace colonnade {

// Copies of some columns of many batches. Toasted values stay toasted.
class RowStore {
 public:
  class Reader;

  // Says that the column with this index is to be kept.
  void add_column(int index, const ValueType& type);

  uint32_t size() const { return size_; }
  size_t bytes() const;
  // The number of rows that a batch of these should have at most.
  uint32_t batch_rows() const { return batch_rows_; }
  bool is_heavy() const { return heavy_; }
  const ColumnStore& column(int index) const { return *columns_[index]; }

  void append(Batch& batch);
  void clear();
  // All columns by their indexes, with empty vectors for those that are not kept.
  std::span<const Vector> gather(std::span<const uint32_t> rows, Arena& arena) const;
  // Keeps only these rows, in this order.
  void retain(std::span<const uint32_t> rows);

 private:
  std::vector<std::optional<ColumnStore>> columns_;
  uint32_t size_ = 0;
  bool heavy_ = false;
  uint32_t batch_rows_ = kBatchRows;
};

// Some rows of a store, in any order.
class RowStore::Reader final : public BatchSource {
 public:
  void open(const RowStore& store, std::span<const uint32_t> rows);
  Batch* next() override;

 private:
  const RowStore* store_ = nullptr;
  std::span<const uint32_t> rows_;
  ReadyBatch batch_;
  Arena arena_;
};

}  // namespace colonnade
