#include "vector/row_store.h"

#include "pg/boundary.h"
#include "vector/datums.h"

namespace colonnade {

void RowStore::add_column(int index, const ValueType& type) {
  columns_.resize(std::max<size_t>(columns_.size(), index + 1));
  columns_[index].emplace(type);
}

size_t RowStore::bytes() const {
  size_t bytes = 0;
  for (const auto& column : columns_) bytes += column ? column->bytes() : 0;
  return bytes;
}

RowStore RowStore::without_rows() const {
  RowStore store;
  for (size_t i = 0; i < columns_.size(); ++i) {
    if (columns_[i]) store.add_column(static_cast<int>(i), columns_[i]->type());
  }
  return store;
}

uint32_t RowStore::batch_rows() const { return std::clamp<size_t>(kExpansionBudget / widest_, 1, kBatchRows); }

bool RowStore::is_heavy() const { return widest_ > kHeavyValue; }

std::span<const uint32_t> RowStore::first_batch(std::span<const uint32_t> rows) const {
  rows = rows.first(std::min<size_t>(rows.size(), kBatchRows));
  if (rows.size() <= batch_rows()) return rows;
  size_t count = 0;
  for (size_t bytes = 0; count < rows.size() && bytes < kExpansionBudget; ++count) {
    for (const auto& column : columns_) bytes += column ? column->expanded_size_of(rows[count]) : 0;
  }
  return rows.first(count);
}

void RowStore::append(Batch& batch) {
  widest_ = 1;
  for (size_t i = 0; i < columns_.size(); ++i) {
    auto& column = columns_[i];
    if (!column) continue;
    column->append(batch.column(static_cast<int>(i)), batch.arena());
    widest_ += column->longest();
  }
  size_ += batch.size();
}

void RowStore::clear() {
  for (auto& column : columns_) {
    if (column) column->clear();
  }
  size_ = 0;
  widest_ = 1;
}

std::span<const Vector> RowStore::columns_of(Batch& batch) const {
  auto* vectors = batch.arena().array<Vector>(columns_.size());
  for (size_t i = 0; i < columns_.size(); ++i) vectors[i] = columns_[i] ? batch.column(static_cast<int>(i)) : Vector{};
  return {vectors, columns_.size()};
}

std::span<const Vector> RowStore::gather(std::span<const uint32_t> rows, Arena& arena) const {
  auto* vectors = arena.array<Vector>(columns_.size());
  for (size_t i = 0; i < columns_.size(); ++i) {
    const auto& column = columns_[i];
    vectors[i] = column ? column->gather(rows, arena) : Vector{};
  }
  return {vectors, columns_.size()};
}

void RowStore::retain(std::span<const uint32_t> rows) {
  Arena arena;
  for (auto& column : columns_) {
    if (!column) continue;
    ColumnStore kept(column->type());
    if (!rows.empty()) kept.append(column->gather(rows, arena), arena);
    *column = std::move(kept);
    arena.reset();
  }
  size_ = rows.size();
}

Batch& RowStore::Selected::of(const RowStore& store, std::span<const uint32_t> rows, Arena& arena) {
  start(rows.size(), arena, store.is_heavy());
  store_ = &store;
  rows_ = rows.data();
  return *this;
}

Vector RowStore::Selected::fetch(int index, Rows rows, Arena& arena) {
  const uint32_t* entries = rows.is_all() ? rows_ : pick(rows_, rows.positions, rows.size, arena);
  return store_->column(index).gather({entries, rows.size}, arena);
}

void RowStore::Reader::open(const RowStore& store, std::span<const uint32_t> rows) {
  store_ = &store;
  rows_ = rows.data();
  next_ = 0;
  end_ = rows.size();
}

void RowStore::Reader::open(const RowStore& store) {
  open(store, {});
  end_ = store.size();
}

Batch* RowStore::Reader::next() {
  if (next_ == end_) return nullptr;
  check_interrupts();
  arena_.reset();
  const uint32_t count = std::min(kBatchRows, end_ - next_);
  const auto some =
      store_->first_batch(rows_ == nullptr ? consecutive(next_, count, arena_) : std::span(rows_ + next_, count));
  next_ += some.size();
  return &batch_.of(*store_, some, arena_);
}

}  // namespace colonnade
