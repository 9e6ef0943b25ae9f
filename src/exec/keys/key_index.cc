#include "exec/keys/key_index.h"

#include <bit>

#include "exec/vector/row_selection.h"

namespace colonnade::exec {
namespace {

constexpr size_t kMinSlots = 64;
constexpr size_t kMaxCacheBytes = size_t{16} << 20;
// A smaller table stays in the processor's cache by itself.
constexpr size_t kPrefetchedSlots = 16384;
constexpr uint32_t kPrefetchDistance = 16;

}  // namespace

KeyIndex::KeyIndex(std::vector<Equality> keys, size_t memory_limit)
    : equalities_(std::move(keys)), cache_(std::min(memory_limit / 8, kMaxCacheBytes)) {
  for (const Equality& equality : equalities_) columns_.emplace_back(equality.type());
}

size_t KeyIndex::bytes() const {
  size_t bytes = hashes_.bytes() + slots_.bytes();
  for (const ColumnStore& column : columns_) bytes += column.bytes();
  return bytes;
}

void KeyIndex::clear() {
  for (ColumnStore& column : columns_) column.clear();
  expected_size_ = size();
  hashes_.clear();
  slots_.clear();
  cache_.forget();
}

void KeyIndex::reserve(size_t count) {
  if (2 * count < slots_.size()) return;
  const size_t capacity = std::bit_ceil(std::max({2 * count + 1, expected_size_, kMinSlots}));
  const Buffer<Slot> old = slots_.empty() ? Buffer<Slot>() : std::exchange(slots_, {});
  slots_.assign(capacity, {0, kAbsent});
  shift_ = 32 - std::countr_zero(capacity);
  for (const Slot& slot : old) {
    if (slot.number == kAbsent) continue;
    size_t place = slot.hash >> shift_;
    while (slots_[place].number != kAbsent) place = (place + 1) & (capacity - 1);
    slots_[place] = slot;
  }
}

const uint32_t* KeyIndex::insert(std::span<const Vector> keys, Arena& arena) { return look_up(keys, true, arena); }

const uint32_t* KeyIndex::find(std::span<const Vector> keys, Arena& arena) { return look_up(keys, false, arena); }

const uint32_t* KeyIndex::hash(std::span<const Vector> keys, Arena& arena) {
  auto* hashes = arena.filled<uint32_t>(keys[0].size, 0);
  for (size_t i = 0; i < keys.size(); ++i) equalities_[i].hash(keys[i], hashes, arena);
  return hashes;
}

const uint32_t* KeyIndex::look_up(std::span<const Vector> keys, bool inserting, Arena& arena) {
  if (cache_.cover(keys) == DenseCache::Fit::kNone) return search(keys, inserting, arena);
  return cache_.look_up(keys, arena, [&](Rows unknown) {
    auto* picked = arena.array<Vector>(keys.size());
    for (size_t i = 0; i < keys.size(); ++i) picked[i] = gather(keys[i], unknown, arena);
    return search({picked, keys.size()}, inserting, arena);
  });
}

// All rows first find a slot by hash alone. Then their keys are compared, a column at a time, and the few rows that
// were misled go on from where they stopped.
const uint32_t* KeyIndex::search(std::span<const Vector> keys, bool inserting, Arena& arena) {
  const uint32_t count = keys[0].size;
  reserve(size() + (inserting ? count : 0));
  const Probe probe{hash(keys, arena), arena.array<uint32_t>(count + kPrefetchDistance), arena.array<uint32_t>(count)};
  for (uint32_t row = 0; row < count; ++row) probe.places[row] = probe.hashes[row] >> shift_;
  std::fill_n(probe.places + count, kPrefetchDistance, 0);
  for (Rows rows = Rows::all(count); rows.size > 0;) {
    rows = mismatches(probe, advance(probe, rows, keys, inserting, arena), keys, arena);
  }
  return probe.numbers;
}

// Moves each row to the next slot that is free or has its hash, and returns those that stopped at a taken one.
Rows KeyIndex::advance(const Probe& probe, Rows rows, std::span<const Vector> keys, bool inserting, Arena& arena) {
  auto* __restrict candidates = arena.array<uint16_t>(rows.size);
  auto* __restrict added = arena.array<uint16_t>(rows.size);
  uint32_t candidate_count = 0;
  uint32_t added_count = 0;
  Slot* __restrict slots = slots_.data();
  const uint32_t mask = slots_.size() - 1;
  const uint32_t first_number = size();
  const bool prefetching = slots_.size() >= kPrefetchedSlots;
  for (uint32_t i = 0; i < rows.size; ++i) {
    const uint32_t row = rows[i];
    if (prefetching) __builtin_prefetch(&slots[probe.places[row + kPrefetchDistance]]);
    const uint32_t hash = probe.hashes[row];
    uint32_t place = probe.places[row];
    while (slots[place].hash != hash && slots[place].number != kAbsent) place = (place + 1) & mask;
    if (slots[place].number != kAbsent) {
      candidates[candidate_count++] = row;
      probe.places[row] = (place + 1) & mask;
    } else if (inserting) {
      slots[place] = {hash, first_number + added_count};
      added[added_count++] = row;
    }
    probe.numbers[row] = slots[place].number;
  }
  if (added_count > 0) {
    const Rows fresh = added_count == keys[0].size ? Rows::all(added_count) : Rows{added, added_count};
    hashes_.append(pick(probe.hashes, added, added_count, arena), added_count);
    for (size_t i = 0; i < keys.size(); ++i) columns_[i].append(gather(keys[i], fresh, arena), arena);
  }
  return candidate_count == keys[0].size ? Rows::all(candidate_count) : Rows{candidates, candidate_count};
}

Rows KeyIndex::mismatches(const Probe& probe, Rows candidates, std::span<const Vector> keys, Arena& arena) {
  if (candidates.size == 0) return candidates;
  const std::span<const uint32_t> numbers(
      candidates.is_all() ? probe.numbers : pick(probe.numbers, candidates.positions, candidates.size, arena),
      candidates.size);
  auto* differs = arena.filled<uint8_t>(candidates.size, 0);
  for (size_t i = 0; i < keys.size(); ++i) {
    equalities_[i].flag_differences(columns_[i].gather(numbers, arena), gather(keys[i], candidates, arena), differs,
                                    arena);
  }
  if (std::memchr(differs, 1, candidates.size) == nullptr) return {};
  return compose(candidates, rows_where(candidates.size, arena, [differs](uint32_t i) { return differs[i] != 0; }),
                 arena);
}

}  // namespace colonnade::exec
