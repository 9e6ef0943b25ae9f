#include "exec/window/window_rows.h"

#include <bit>
#include <numeric>

#include "vector/assembler.h"

namespace colonnade::exec {

void TieStarts::clear() {
  bits_.clear();
  size_ = last_begin_ = last_end_ = 0;
}

void TieStarts::append(const uint8_t* ties, uint32_t count, uint8_t keys) {
  bits_.pad((size_ + count) / 64 + 1, 0);
  bits_[0] |= 1;
  for (uint32_t row = 0; row < count;) {
    const uint32_t first_bit = (size_ + row) % 64;
    const uint32_t some = std::min(count - row, 64 - first_bit);
    uint64_t word = 0;
    for (uint32_t i = 0; i < some; ++i) word |= uint64_t{ties[row + i] < keys} << i;
    bits_[(size_ + row) / 64] |= word << first_bit;
    row += some;
  }
  size_ += count;
}

int64_t TieStarts::after(int64_t position) const {
  if (++position >= size_) return size_;
  size_t index = position / 64;
  uint64_t word = bits_[index] & UINT64_MAX << position % 64;
  while (word == 0 && ++index < bits_.size()) word = bits_[index];
  return word == 0 ? size_ : static_cast<int64_t>(64 * index) + std::countr_zero(word);
}

Stretches TieStarts::around(int64_t first, uint32_t count, Arena& arena) {
  auto* __restrict begins = arena.array<int64_t>(count);
  auto* __restrict ends = arena.array<int64_t>(count);
  for (uint32_t row = 0; row < count;) {
    if (first + row == last_end_) last_end_ = after(last_begin_ = last_end_);
    for (const uint32_t end = std::min<int64_t>(last_end_ - first, count); row < end; ++row) {
      begins[row] = last_begin_;
      ends[row] = last_end_;
    }
  }
  return {begins, ends};
}

void WindowRows::clear() {
  for (auto& [keys, starts] : starts_) starts.clear();
  size_ = 0;
  spool_.clear();
  chunks_.clear();
}

void WindowRows::load() {
  clear();
  block_bits_ = std::max<int>(std::bit_width(sorter_.batch_rows()) - 1, 1);
  Ties ties(sorter_.order().keys().first(starts_.rbegin()->first));
  RowStore unspooled = sorter_.rows().without_rows();
  while (Batch* batch = sorter_.next()) {
    const uint8_t* tied = ties.in(*batch);
    for (auto& [keys, starts] : starts_) starts.append(tied, batch->size(), keys);
    size_ += batch->size();
    if (!sorter_.has_spilled()) continue;
    unspooled.append(*batch);
    if (unspooled.size() >> block_bits_ > 0) spool_blocks(unspooled, false);
  }
  spool_blocks(unspooled, true);
}

void WindowRows::spool_blocks(RowStore& rows, bool is_last) {
  Arena arena;
  uint32_t first = 0;
  for (; first < rows.size() && (is_last || (rows.size() - first) >> block_bits_ > 0); arena.reset()) {
    const uint32_t count = std::min(rows.size() - first, 1U << block_bits_);
    spool_.append_chunk(rows.gather(consecutive(std::exchange(first, first + count), count, arena), arena), count);
  }
  first == rows.size() ? rows.clear() : rows.retain(consecutive(first, rows.size() - first, arena));
}

// The values are copied, since their chunk may leave the cache.
Vector WindowRows::read_spooled(int column, std::span<const int64_t> positions, Arena& arena) {
  const uint32_t size = positions.size();
  auto* places = arena.array<uint16_t>(size);
  std::iota(places, places + size, 0);
  auto* within = arena.array<uint32_t>(size);
  Assembler values(sorter_.rows().column(column).type());
  for (uint32_t begin = 0, end = 0; begin < size; begin = end) {
    const int64_t block = positions[begin] >> block_bits_;
    for (; end < size && positions[end] >> block_bits_ == block; ++end)
      within[end] = positions[end] - (block << block_bits_);
    Batch& chunk = chunks_.get(block, [&](ChunkBatch& batch) { spool_.read(block, batch); });
    values.add(
        end - begin == size ? Rows::all(size) : Rows{places + begin, end - begin},
        copy_of(gather(chunk.column(column), std::span<const uint32_t>(within + begin, end - begin), arena), arena));
  }
  return values.finish(size, arena);
}

Batch& WindowRows::Picked::at(WindowRows& rows, std::span<const int64_t> positions, Arena& arena) {
  const Sorter& sorter = rows.sorter_;
  if (!sorter.has_spilled())
    return in_memory_.of(
        sorter.rows(), {pick(sorter.sorted_rows().data(), positions.data(), positions.size(), arena), positions.size()},
        arena);
  rows_ = &rows;
  positions_ = positions.data();
  start(positions.size(), arena, sorter.batch_rows() < kExpansionBudget / kHeavyValue);
  return *this;
}

Batch& WindowRows::Picked::block(WindowRows& rows, int64_t block, Arena& arena) {
  const int64_t first = block << rows.block_bits();
  const uint32_t count = rows.rows_in(block);
  if (!rows.sorter_.has_spilled())
    return in_memory_.of(rows.sorter_.rows(), rows.sorter_.sorted_rows().subspan(first, count), arena);
  auto* positions = arena.array<int64_t>(count);
  std::iota(positions, positions + count, first);
  return at(rows, {positions, count}, arena);
}

Vector WindowRows::Picked::fetch(int index, Rows rows, Arena& arena) {
  return rows_->read_spooled(
      index, {rows.is_all() ? positions_ : pick(positions_, rows.positions, rows.size, arena), rows.size}, arena);
}

}  // namespace colonnade::exec
