#include "exec/aggregate/functions/collection.h"

#include <numeric>

#include "exec/spill/chunk.h"
#include "pg/boundary.h"

namespace colonnade::exec {

void Collection::clear() {
  forget_values();
  spilled_.close();
}

void Collection::forget_values() {
  values_.clear();
  groups_.clear();
  entries_.clear();
}

void Collection::spill() {
  for (uint32_t first = 0; first < values_.size(); first += kBatchRows) {
    check_interrupts();
    scratch_.reset();
    const uint32_t rows = std::min(kBatchRows, values_.size() - first);
    auto* groups = scratch_.array<int64_t>(rows);
    std::copy_n(&groups_[first], rows, groups);
    spilled_.append(std::array{values_.slice(first, rows, scratch_), Vector::of_words(groups, rows)}, rows);
  }
  forget_values();
}

BatchSource& Collection::spilled_values() {
  spill();
  spilled_.rewind();
  return spilled_;
}

void Collection::add(const Vector& values, Groups groups, Arena& arena) {
  values_.append(values, arena);
  groups_.append(groups.numbers, groups.size);
}

void Collection::merge(const Vector& states, Groups groups, Arena& /*arena*/) {
  for (uint32_t row = 0; row < groups.size; ++row) {
    scratch_.reset();
    ReadyBatch batch;
    values_.append(read_chunk(states.bytes[row], batch, scratch_).column(0), scratch_);
    groups_.pad(values_.size(), groups[row]);
  }
}

Vector Collection::states(std::span<const uint32_t> groups, Arena& arena) {
  if (entries_.size() != groups_.size() || ends_.size() != group_count_ || entries_.empty()) arrange_by_group();
  auto* bytes = arena.array<std::string_view>(groups.size());
  auto* nulls = arena.array<uint8_t>(groups.size());
  for (size_t i = 0; i < groups.size(); ++i) {
    check_interrupts();
    const uint32_t begin = groups[i] == 0 ? 0 : ends_[groups[i] - 1];
    const std::span entries(entries_.data() + begin, ends_[groups[i]] - begin);
    nulls[i] = entries.empty() ? 1 : 0;
    bytes[i] = arena.copy(entries.empty() ? std::string_view() : chunk_of(entries));
  }
  Vector chunks = Vector::of_bytes(bytes, groups.size());
  chunks.nulls = nulls;
  return chunks;
}

void Collection::arrange_by_group() {
  ends_.assign(group_count_, 0);
  for (const uint32_t group : groups_) ++ends_[group];
  std::exclusive_scan(ends_.begin(), ends_.end(), ends_.begin(), 0U);
  entries_.clear();
  entries_.extend(groups_.size());
  for (uint32_t entry = 0; entry < groups_.size(); ++entry) entries_[ends_[groups_[entry]]++] = entry;
}

std::string_view Collection::chunk_of(std::span<const uint32_t> entries) {
  scratch_.reset();
  chunk_.clear();
  const Vector values = values_.gather(entries, scratch_);
  write_chunk({&values, 1}, values.size, chunk_, scratch_);
  return {chunk_.data(), chunk_.size()};
}

}  // namespace colonnade::exec
