#include "vector/keys/key_index.h"

#include <bit>

#include "pg/boundary.h"
#include "pg/injection_point.h"
#include "vector/row_selection.h"
#include "vector/simd.h"

namespace colonnade {
namespace {

constexpr size_t kMinSlots = 64;
constexpr size_t kLargeSlots = size_t{32} * kBatchRows;
constexpr size_t kMaxLeapSlots = size_t{1} << 20;
constexpr size_t kMaxCacheBytes = size_t{16} << 20;
// A smaller table stays in the processor's cache by itself.
constexpr size_t kPrefetchedSlots = 16384;
constexpr uint32_t kPrefetchDistance = 16;
constexpr int kBatchesBetweenTries = 15;
constexpr uint64_t kMaxCompacted = 4096;
constexpr int kMaxFutileCompactions = 32;
constexpr size_t kCompactorMemory = size_t{1} << 20;

// The dense cache is then quicker than ranks.
bool is_narrow(Bounds range) { return static_cast<uint64_t>(range.max - range.min) < 4096; }

// 1 for each row that differs from the one before it.
const int64_t* run_starts(std::span<const Vector> keys, Arena& arena) {
  const uint32_t count = keys[0].size;
  int64_t* starts = nullptr;
  for (const Vector& key : keys) {
    auto* differs = arena.array<int64_t>(count + kSlack);
    differs[0] = 1;
    simd::compare(simd::Test::kNotEqual, key.words + 1, key.words, count - 1, differs + 1);
    for (uint32_t row = 0; starts != nullptr && row < count; ++row) differs[row] |= starts[row];
    starts = differs;
  }
  return starts;
}

}  // namespace

KeyIndex::KeyIndex(std::vector<Equality> keys, size_t memory_limit)
    : equalities_(std::move(keys)),
      roomy_slots_(memory_limit / 16 / sizeof(Slot)),
      cache_bytes_(std::min(memory_limit / 8, kMaxCacheBytes)),
      ascending_(has_one_word()) {
  for (const Equality& equality : equalities_) columns_.emplace_back(equality.type());
}

size_t KeyIndex::bytes() const {
  const bool may_double = slots_.size() >= kLargeSlots && 2 * (size_t{size()} + kBatchRows) >= slots_.size();
  const size_t slots = ascending_ ? 3 * size_t{size()} : slots_.size() * (may_double ? 2 : 1);
  size_t bytes = hashes_.bytes() + slots * sizeof(Slot) + by_rank_.bytes();
  for (const ColumnStore& column : columns_) bytes += column.bytes();
  return bytes;
}

void KeyIndex::clear() {
  for (ColumnStore& column : columns_) column.clear();
  expected_slots_ = slots_.empty() ? 2 * size_t{size()} : std::min(slots_.size(), size_t{size()} * 5 / 2);
  hashes_.clear();
  slots_.clear();
  hashes_present_.clear();
  mostly_absent_ = expects_order_ = false;
  rows_sought_ = 0;
  ranks_.clear();
  by_rank_.clear();
  cache_.forget();
  ascending_ = has_one_word();
}

void KeyIndex::release_memory() {
  clear();
  for (ColumnStore& column : columns_) column = ColumnStore(column.type());
  expected_slots_ = 0;
  hashes_ = {};
  slots_ = {};
  hashes_present_ = {};
  ranks_ = {};
  by_rank_ = {};
  cache_.release_memory();
}

void KeyIndex::expect_partition(bool is_partition) {
  constexpr size_t kCheapToClear = size_t{64} << 10;
  cache_.set_max_bytes(is_partition ? std::min(cache_bytes_, kCheapToClear) : cache_bytes_);
}

void KeyIndex::reserve(size_t count) {
  if (2 * count < slots_.size()) return;
  // Growing costs more than a sparse table does, as long as that is small.
  const size_t leap = std::min({4 * slots_.size(), roomy_slots_, kMaxLeapSlots});
  const size_t capacity = std::bit_ceil(std::max({2 * count + 1, leap, expected_slots_, kMinSlots}));
  // Only the entries are set aside, so that the table can grow where it is.
  GrowingArray<Slot, 0> set_aside;
  Slot* const entries = set_aside.extend(size_t{size()} + 1);
  size_t taken = 0;
  for (size_t first = 0; first < slots_.size(); first += kMinSlots) {
    check_interrupts();
    for (const Slot slot : std::span(&slots_[first], kMinSlots)) {
      entries[taken] = slot;
      taken += slot.number != kAbsent ? 1 : 0;
    }
  }
  if (std::exchange(ascending_, false)) {
    for (; taken < size(); ++taken) entries[taken] = {hashes_[taken], static_cast<uint32_t>(taken)};
  }
  slots_.assign(capacity, {0, kAbsent});
  shift_ = 32 - std::countr_zero(capacity);
  for (size_t first = 0; first < taken; first += kBatchRows) {
    check_interrupts();
    place({&entries[first], std::min<size_t>(kBatchRows, taken - first)});
  }
}

void KeyIndex::place(std::span<const Slot> entries) {
  Slot* __restrict slots = slots_.data();
  const size_t mask = slots_.size() - 1;
  const int shift = shift_;
  for (size_t i = 0; i < entries.size(); ++i) {
    if (i + kPrefetchDistance < entries.size())
      __builtin_prefetch(&slots[entries[i + kPrefetchDistance].hash >> shift]);
    size_t place = entries[i].hash >> shift;
    while (slots[place].number != kAbsent) place = (place + 1) & mask;
    slots[place] = entries[i];
  }
}

void KeyIndex::expect_only(const Vector& keys) {
  const Bounds range = bounds_of(keys);
  if (is_narrow(range)) return;
  expects_order_ = std::is_sorted(keys.words, keys.words + keys.size);
  if (expects_order_) return;
  if (!WordSet::pays(keys, 2 * uint64_t{keys.size}, cache_bytes_)) {
    expected_slots_ = keys.size;
    return;
  }
  ascending_ = false;
  ranks_.assign(keys);
  by_rank_.assign(ranks_.size() + 1, kAbsent);
}

const uint32_t* KeyIndex::insert(std::span<const Vector> keys, Arena& arena) {
  return ranks_.empty() ? look_up(keys, true, arena) : insert_by_ranks(keys[0], arena);
}

const uint32_t* KeyIndex::insert_by_ranks(const Vector& key, Arena& arena) {
  uint32_t* __restrict numbers = ranks_.ranks(key, kAbsent, arena);
  uint32_t* __restrict by_rank = by_rank_.data();
  auto* __restrict added = arena.array<uint16_t>(key.size);
  const uint32_t first = size();
  uint32_t count = 0;
  for (uint32_t row = 0; row < key.size; ++row) {
    uint32_t& number = by_rank[numbers[row]];
    added[count] = row;
    numbers[row] = number = std::min(number, first + count);
    count += number == first + count ? 1 : 0;
  }
  if (count == 0) return numbers;
  const Vector fresh = count == key.size ? key : gather(key, Rows{added, count}, arena);
  append({&fresh, 1}, arena);
  return numbers;
}

const uint32_t* KeyIndex::append(std::span<const Vector> keys, Arena& arena) {
  const uint32_t* numbers = consecutive(size(), keys[0].size, arena).data();
  ascending_ = false;
  hashes_.append(hash(keys, arena), keys[0].size);
  for (size_t i = 0; i < keys.size(); ++i) columns_[i].append(keys[i], arena);
  return numbers;
}

const uint32_t* KeyIndex::find(std::span<const Vector> keys, Arena& arena) {
  if (!has_ranks(keys[0].size, arena)) return look_up(keys, false, arena);
  if (by_rank_.empty()) return ranks_.ranks(keys[0], kAbsent, arena);
  return pick(by_rank_.data(), ranks_.ranks(keys[0], size(), arena), keys[0].size, arena);
}

bool KeyIndex::has_ranks(uint32_t rows, Arena& arena) {
  if (!ranks_.empty() || !has_one_word()) return !ranks_.empty();
  const Vector keys = columns_[0].all(arena);
  rows_sought_ += rows;
  // Keys that ascend have no slots yet, which would cost more to make.
  const uint64_t gain = ascending_ ? rows_sought_ + 4 * uint64_t{size()} : rows_sought_;
  if (keys.nulls != nullptr || is_narrow(keys.bounds) || gain < size() / 2 ||
      !WordSet::pays(keys, gain, cache_.max_bytes()))
    return false;
  ranks_.assign(keys);
  if (ascending_) return true;
  by_rank_.assign(size() + 1, kAbsent);
  Arena scratch;
  for (uint32_t first = 0; first < size(); first += kBatchRows, scratch.reset()) {
    check_interrupts();
    const Vector some = Vector::of_words(keys.words + first, std::min(kBatchRows, size() - first));
    const uint32_t* ranks = ranks_.ranks(some, size(), scratch);
    for (uint32_t i = 0; i < some.size; ++i) by_rank_[ranks[i]] = first + i;
  }
  return true;
}

const uint32_t* KeyIndex::hash(std::span<const Vector> keys, Arena& arena) {
  auto* hashes = arena.filled<uint32_t>(keys[0].size, 0);
  for (size_t i = 0; i < keys.size(); ++i) equalities_[i].hash(keys[i], hashes, arena);
  return hashes;
}

const uint32_t* KeyIndex::look_up(std::span<const Vector> keys, bool inserting, Arena& arena) {
  if (const uint32_t* numbers =
          inserting && expects_order_ && ascending_ ? append_ascending(keys[0], arena) : nullptr) {
    pg::fast_path("ascending keys");
    return numbers;
  }
  std::span<const Vector> dense = keys;
  DenseCache::Fit fit = cache_.cover(keys);
  if (fit != DenseCache::Fit::kKept) {
    if (const uint32_t* numbers = search_by_runs(keys, inserting, arena)) return numbers;
  }
  if (fit == DenseCache::Fit::kNone && keys.size() > 1 && !too_many_values_ &&
      futile_compactions_ < kMaxFutileCompactions) {
    dense = compact(keys, arena);
    fit = cache_.cover(dense);
    futile_compactions_ = fit == DenseCache::Fit::kNone ? futile_compactions_ + 1 : 0;
  }
  if (fit == DenseCache::Fit::kNone) return search(keys, inserting, arena);
  return cache_.look_up(dense, arena,
                        [&](Rows unknown) { return search(gather_all(keys, unknown, arena), inserting, arena); });
}

// Replaces words that lie far apart, such as the starts of months, by codes.
std::span<const Vector> KeyIndex::compact(std::span<const Vector> keys, Arena& arena) {
  if (!std::ranges::all_of(keys, &Vector::has_words)) return keys;
  compactors_.resize(keys.size());
  auto* dense = arena.array<Vector>(keys.size());
  for (size_t i = 0; i < keys.size(); ++i) {
    dense[i] = keys[i];
    const Bounds bounds = bounds_of(keys[i]);
    if (keys[i].form == Form::kCodes || static_cast<uint64_t>(bounds.max - bounds.min) < kMaxCompacted) continue;
    if (!compactors_[i]) compactors_[i] = std::make_unique<KeyIndex>(std::vector{equalities_[i]}, kCompactorMemory);
    const uint32_t* numbers = compactors_[i]->insert(keys.subspan(i, 1), arena);
    dense[i] = compactors_[i]->key(0).codes({numbers, keys[i].size}, arena);
    if (compactors_[i]->size() > kMaxCompacted) too_many_values_ = true;
  }
  return {dense, keys.size()};
}

// Searches once for each run of rows with the same keys. Null if there are too few such rows.
const uint32_t* KeyIndex::search_by_runs(std::span<const Vector> keys, bool inserting, Arena& arena) {
  const auto is_plain = [](const Vector& key) { return key.has_words() && key.nulls == nullptr; };
  if (!std::ranges::all_of(keys, is_plain) || batches_until_runs_-- > 0) return nullptr;
  const uint32_t count = keys[0].size;
  const int64_t* starts = run_starts(keys, arena);
  const Rows firsts = true_rows(Vector::of_booleans(starts, count), arena);
  const bool worthwhile = firsts.size <= count - count / 3;
  batches_until_runs_ = worthwhile ? 0 : kBatchesBetweenTries;
  if (!worthwhile) return nullptr;
  const uint32_t* of_runs = search(gather_all(keys, firsts, arena), inserting, arena);
  auto* __restrict numbers = arena.array<uint32_t>(count);
  int64_t run = -1;
#pragma GCC unroll 4
  for (uint32_t row = 0; row < count; ++row) numbers[row] = of_runs[run += starts[row]];
  return numbers;
}

// Null unless the keys go on ascending.
const uint32_t* KeyIndex::append_ascending(const Vector& key, Arena& arena) {
  const int64_t* words = key.words;
  const int64_t last = size() == 0 ? INT64_MIN : columns_[0].all(arena).words[size() - 1];
  if (key.nulls != nullptr || words[0] < last) return nullptr;
  if (std::adjacent_find(words, words + key.size, std::greater_equal<>()) != words + key.size) return nullptr;
  const uint32_t known = size() > 0 && words[0] == last ? 1 : 0;
  const uint32_t* numbers = consecutive(size() - known, key.size, arena).data();
  const Vector added = Vector::of_words(words + known, key.size - known).within({words[0], words[key.size - 1]});
  hashes_.append(hash({&added, 1}, arena), added.size);
  columns_[0].append(added, arena);
  return numbers;
}

const uint32_t* KeyIndex::search(std::span<const Vector> keys, bool inserting, Arena& arena) {
  const uint32_t* numbers = ascending_ && inserting ? append_ascending(keys[0], arena) : nullptr;
  return numbers != nullptr ? numbers : search(keys, hash(keys, arena), inserting, arena);
}

// All rows first find a slot by hash alone. Then their keys are compared, a column at a time, and the few rows that
// were misled go on from where they stopped.
const uint32_t* KeyIndex::search(std::span<const Vector> keys, const uint32_t* hashes, bool inserting, Arena& arena) {
  const uint32_t count = keys[0].size;
  reserve(size() + (inserting ? count : 0));
  const Probe probe{hashes, arena.array<uint32_t>(count), arena.array<uint32_t>(count)};
  for (uint32_t row = 0; row < count; ++row) probe.places[row] = probe.hashes[row] >> shift_;

  Rows rows = mostly_absent_ ? rows_that_may_be_present(probe, count, arena) : Rows::all(count);
  while (rows.size > 0) rows = mismatches(probe, advance(probe, rows, keys, inserting, arena), keys, arena);
  mostly_absent_ = !inserting && std::count(probe.numbers, probe.numbers + count, kAbsent) > count / 2;
  return probe.numbers;
}

Rows KeyIndex::rows_that_may_be_present(const Probe& probe, uint32_t count, Arena& arena) {
  constexpr int kBitsPerSlotLog = 3;
  const int shift = std::clamp(shift_ - kBitsPerSlotLog, 0, 16);
  if (hashes_present_.empty()) {
    hashes_present_.assign((uint64_t{1} << (32 - shift)) / 64, 0);
    for (const uint32_t hash : hashes_) hashes_present_[(hash >> shift) / 64] |= uint64_t{1} << (hash >> shift) % 64;
  }
  std::fill_n(probe.numbers, count, kAbsent);
  return rows_where(count, arena, [shift, present = hashes_present_.data(), hashes = probe.hashes](uint32_t row) {
    return (present[(hashes[row] >> shift) / 64] >> (hashes[row] >> shift) % 64 & 1) != 0;
  });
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
    if (prefetching && i + kPrefetchDistance < rows.size)
      __builtin_prefetch(&slots[probe.places[rows[i + kPrefetchDistance]]]);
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

}  // namespace colonnade
