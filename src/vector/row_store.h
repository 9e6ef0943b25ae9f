#pragma once

#include <vector>

#include "vector/batch.h"
#include "vector/column_store.h"

namespace colonnade {

// Copies of some columns of many batches. Toasted values stay toasted.
class RowStore {
 public:
  class Selected;
  class Reader;

  // Says that the column with this index is to be kept.
  void add_column(int index, const ValueType& type);
  // One with the same columns.
  RowStore without_rows() const;

  uint32_t size() const { return size_; }
  size_t bytes() const;
  // So many of any of its rows make a batch that is not too large.
  uint32_t batch_rows() const;
  // The first of these rows, as many as make such a batch.
  std::span<const uint32_t> first_batch(std::span<const uint32_t> rows) const;
  bool is_heavy() const;
  const ColumnStore& column(int index) const { return *columns_[index]; }

  void append(Batch& batch);
  void clear();
  // All columns by their indexes, with empty vectors for those that are not kept.
  std::span<const Vector> gather(std::span<const uint32_t> rows, Arena& arena) const;
  // The same for all columns of a batch that a store like this one would keep.
  std::span<const Vector> columns_of(Batch& batch) const;
  // Keeps only these rows, in this order.
  void retain(std::span<const uint32_t> rows);

 private:
  std::vector<std::optional<ColumnStore>> columns_;
  uint32_t size_ = 0;
  size_t widest_ = 1;  // No row expands to more bytes.
};

// Some rows of a store, as one batch.
class RowStore::Selected final : public Batch {
 public:
  Batch& of(const RowStore& store, std::span<const uint32_t> rows, Arena& arena);

 private:
  Vector fetch(int index, Rows rows, Arena& arena) override;

  const RowStore* store_ = nullptr;
  const uint32_t* rows_ = nullptr;
};

// Some rows of a store, in any order.
class RowStore::Reader final : public BatchSource {
 public:
  void open(const RowStore& store, std::span<const uint32_t> rows);
  // All of them, in the order of their arrival.
  void open(const RowStore& store);
  Batch* next() override;

 private:
  const RowStore* store_ = nullptr;
  const uint32_t* rows_ = nullptr;
  uint32_t next_ = 0;
  uint32_t end_ = 0;
  Selected batch_;
  Arena arena_;
};

}  // namespace colonnade
