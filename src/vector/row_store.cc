#include "vector/row_store.h"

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

void RowStore::append(Batch& batch) {
  size_t widest = 1;
  for (size_t i = 0; i < columns_.size(); ++i) {
    auto& column = columns_[i];
    if (!column) continue;
    column->append(batch.column(static_cast<int>(i)), batch.arena());
    widest += column->longest();
  }
  size_ += batch.size();
  heavy_ = heavy_ || batch.is_heavy() || widest > kHeavyValue;
  batch_rows_ = heavy_ ? 1 : std::min<size_t>(kBatchRows, kExpansionBudget / widest);
}

void RowStore::clear() {
  for (auto& column : columns_) {
    if (column) column->clear();
  }
  size_ = 0;
  heavy_ = false;
  batch_rows_ = kBatchRows;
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

void RowStore::Reader::open(const RowStore& store, std::span<const uint32_t> rows) {
  store_ = &store;
  rows_ = rows;
}

Batch* RowStore::Reader::next() {
  if (rows_.empty()) return nullptr;
  arena_.reset();
  const auto some = rows_.first(std::min<size_t>(store_->batch_rows(), rows_.size()));
  rows_ = rows_.subspan(some.size());
  return &batch_.of(store_->gather(some, arena_), some.size(), arena_, store_->heavy_);
}

}  // namespace colonnade
