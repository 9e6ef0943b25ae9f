#pragma once

#include <optional>

#include "vector/vector.h"

namespace colonnade {

// What is known about a column of a batch without reading it.
struct Summary {
  std::optional<uint32_t> nulls;
  // These two are of integers and scaled numerics, and of the words that really occur.
  std::optional<Bounds> extremes;
  std::optional<__int128> sum;
  uint8_t scale = 0;

  bool has_no_nulls() const { return nulls == 0U; }
  // What holds also where rows are left out or repeated.
  Summary of_any_rows() const { return {.nulls = has_no_nulls() ? nulls : std::nullopt}; }
};

class EncodedBatch;

// Where the rows of a column are stored, for those who can work on their encoded form.
struct StoredColumn {
  EncodedBatch* batch;
  int column;
  Rows rows;
};

// From 1 to kBatchRows rows, whose columns are decoded or computed only when somebody asks for them.
class Batch {
 public:
  uint32_t size() const { return size_; }
  // For whatever is derived from this batch and need not outlive it.
  Arena& arena() const { return *arena_; }
  // The batch holds toasted values that are too large to expand many times over.
  bool is_heavy() const { return heavy_; }

  const Vector& column(int index);
  Vector column(int index, Rows rows, Arena& arena);
  virtual Summary summary(int /*index*/) { return {}; }
  // A column that a join has copied from other rows has an origin: a number for those rows, or else 0.
  virtual uint64_t origin(int /*index*/) { return 0; }
  // For such a column: which of them each row has its value from. They are codes that can't be decoded.
  virtual Vector origin_rows(int /*index*/, Rows /*rows*/, Arena& /*arena*/) { return {}; }
  virtual std::optional<StoredColumn> stored(int /*index*/, Rows /*rows*/, Arena& /*arena*/) { return std::nullopt; }

 protected:
  ~Batch() = default;

  // Begins a new set of rows.
  void start(uint32_t size, Arena& arena, bool heavy = false);
  virtual Vector fetch(int index, Rows rows, Arena& arena) = 0;

 private:
  const Vector* find(int index) const;

  uint32_t size_ = 0;
  bool heavy_ = false;
  Arena* arena_ = nullptr;
  std::span<const Vector*> fetched_;  // By column, with nulls for those not fetched yet.
};

// The first `count` of them.
std::span<const Vector> all_columns(Batch& batch, int count);

// Some rows of another batch.
class Selection final : public Batch {
 public:
  // Gives `parent` itself for all of its rows.
  Batch& of(Batch& parent, Rows rows, Arena& arena);
  Batch& of(Batch& parent, Rows rows) { return of(parent, rows, parent.arena()); }

  Summary summary(int index) override { return parent_->summary(index).of_any_rows(); }
  uint64_t origin(int index) override { return parent_->origin(index); }
  Vector origin_rows(int index, Rows rows, Arena& arena) override {
    return parent_->origin_rows(index, compose(rows_, rows, arena), arena);
  }
  std::optional<StoredColumn> stored(int index, Rows rows, Arena& arena) override {
    return parent_->stored(index, compose(rows_, rows, arena), arena);
  }

 private:
  Vector fetch(int index, Rows rows, Arena& arena) override;

  Batch* parent_ = nullptr;
  Rows rows_;
};

// Another batch, with one column added or replaced.
class WithColumn final : public Batch {
 public:
  WithColumn(Batch& parent, int index, const Vector& values) : parent_(parent), index_(index), values_(values) {
    start(parent.size(), parent.arena(), parent.is_heavy());
  }

  Summary summary(int index) override { return index == index_ ? Summary{} : parent_.summary(index); }
  std::optional<StoredColumn> stored(int index, Rows rows, Arena& arena) override {
    return index == index_ ? std::nullopt : parent_.stored(index, rows, arena);
  }

 private:
  Vector fetch(int index, Rows rows, Arena& arena) override {
    return index == index_ ? gather(values_, rows, arena) : parent_.column(index, rows, arena);
  }

  Batch& parent_;
  int index_;
  Vector values_;
};

// Columns that are already there.
class ReadyBatch final : public Batch {
 public:
  Batch& of(std::span<const Vector> columns, uint32_t size, Arena& arena, bool heavy = false);

 private:
  Vector fetch(int index, Rows rows, Arena& arena) override { return gather(columns_[index], rows, arena); }

  std::span<const Vector> columns_;
};

// Hands out some rows of a batch in pieces.
class Slicer {
 public:
  void start(Batch& batch, Rows rows);
  void clear() { next_ = rows_.size = 0; }
  bool done() const { return next_ == rows_.size; }
  // How many rows were handed out.
  uint32_t position() const { return next_; }
  // The next `count` rows, or as many as are left. They last until the next call.
  Batch& take(uint32_t count);
  void put_back() { next_ = first_; }
  // Where the rows of the last piece are in the whole batch.
  Rows last_rows() const { return last_rows_; }

 private:
  Batch* batch_ = nullptr;
  Rows rows_;
  Rows last_rows_;
  uint32_t first_ = 0;
  uint32_t next_ = 0;
  Selection slice_;
  Arena arena_;
};

class BatchSource {
 public:
  // Null at the end. A batch lasts until the next call.
  virtual Batch* next() = 0;

 protected:
  ~BatchSource() = default;
};

}  // namespace colonnade
