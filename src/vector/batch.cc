#include "vector/batch.h"

#include <new>

namespace colonnade {

void Batch::start(uint32_t size, Arena& arena, bool heavy) {
  size_ = size;
  heavy_ = heavy;
  arena_ = &arena;
  fetched_ = {};
}

const Vector* Batch::find(int index) const {
  return static_cast<size_t>(index) < fetched_.size() ? fetched_[index] : nullptr;
}

const Vector& Batch::column(int index) {
  if (const Vector* known = find(index)) return *known;
  const Vector vector = fetch(index, Rows::all(size_), *arena_);
  if (static_cast<size_t>(index) >= fetched_.size()) {
    const size_t size = 2 * index + 8;
    auto* longer = arena_->filled<const Vector*>(size, nullptr);
    std::ranges::copy(fetched_, longer);
    fetched_ = {longer, size};
  }
  return *(fetched_[index] = arena_->filled(1, vector));
}

Vector Batch::column(int index, Rows rows, Arena& arena) {
  if (rows.is_all()) return column(index);
  if (const Vector* known = find(index)) return gather(*known, rows, arena);
  return fetch(index, rows, arena);
}

std::span<const Vector> all_columns(Batch& batch, int count) {
  const std::span columns(batch.arena().array<Vector>(count), count);
  for (int i = 0; i < count; ++i) columns[i] = batch.column(i);
  return columns;
}

Batch& Selection::of(Batch& parent, Rows rows, Arena& arena) {
  if (rows.is_all()) return parent;
  start(rows.size, arena, parent.is_heavy());
  parent_ = &parent;
  rows_ = rows;
  return *this;
}

Vector Selection::fetch(int index, Rows rows, Arena& arena) {
  return parent_->column(index, compose(rows_, rows, arena), arena);
}

Batch& ReadyBatch::of(std::span<const Vector> columns, uint32_t size, Arena& arena, bool heavy) {
  start(size, arena, heavy);
  columns_ = columns;
  return *this;
}

void Slicer::start(Batch& batch, Rows rows) {
  batch_ = &batch;
  rows_ = rows;
  next_ = 0;
}

Batch& Slicer::take(uint32_t count) {
  arena_.reset();
  count = std::min(count, rows_.size - next_);
  first_ = std::exchange(next_, next_ + count);
  if (count == rows_.size) return slice_.of(*batch_, last_rows_ = rows_, arena_);
  auto* positions = arena_.array<uint16_t>(count);
  for (uint32_t i = 0; i < count; ++i) positions[i] = rows_[first_ + i];
  return slice_.of(*batch_, last_rows_ = {positions, count}, arena_);
}

}  // namespace colonnade
