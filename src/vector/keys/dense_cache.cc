#include "vector/keys/dense_cache.h"

#include "vector/row_selection.h"
#include "vector/simd.h"

namespace colonnade {
namespace {

constexpr uint64_t kTooMany = uint64_t{1} << 31;
constexpr uint64_t kSmallExtent = 64;

}  // namespace

bool DenseCache::Axis::includes(const Axis& other) const {
  return means_the_same(other) && range.min <= other.range.min && other.range.max <= range.max &&
         (nullable || !other.nullable);
}

uint64_t DenseCache::Axis::extent() const {
  return std::min(static_cast<uint64_t>(range.max - range.min), kTooMany) + (nullable ? 2 : 1);
}

// Sorted keys never come back, so a range that they have left is not kept.
DenseCache::Axis DenseCache::Axis::joined_if_near(const Axis& old) const {
  if (old.includes(*this)) return old;
  Axis own = *this;
  own.nullable = nullable || old.nullable;
  if (!means_the_same(old)) return own;
  Axis joined = own;
  joined.range = {std::min(range.min, old.range.min), std::max(range.max, old.range.max)};
  return (joined.extent() <= std::max(4 * extent(), kSmallExtent) ? joined : own).padded();
}

// Leaves room for the slightly different bounds of the next vectors.
DenseCache::Axis DenseCache::Axis::padded() const {
  const auto margin = static_cast<int64_t>(extent() / 8);
  Axis wider = *this;
  if (form != Form::kCodes && range.min > INT64_MIN + margin) wider.range.min -= margin;
  if (range.max < INT64_MAX - margin) wider.range.max += margin;
  return wider;
}

uint64_t DenseCache::slots_for(std::span<const Axis> axes) {
  uint64_t slots = 1;
  for (const Axis& axis : axes) slots = std::min(slots * axis.extent(), kTooMany);
  return slots;
}

DenseCache::Fit DenseCache::cover(std::span<const Vector> keys) {
  wanted_.clear();
  for (const Vector& key : keys) {
    if (!key.has_words() || key.display_scales != nullptr) return Fit::kNone;
    wanted_.push_back({key.form, key.scale, key.dictionary, bounds_of(key), key.nulls != nullptr});
  }
  earn(keys[0].size);
  const auto includes = [](const Axis& held, const Axis& wanted) { return held.includes(wanted); };
  return std::ranges::equal(axes_, wanted_, includes) ? Fit::kKept : rebuild();
}

DenseCache::Fit DenseCache::rebuild() {
  const uint64_t limit = std::min(max_slots_, affordable_slots_);
  if (slots_for(wanted_) > limit) return Fit::kNone;
  if (axes_.size() != wanted_.size()) axes_.clear();
  for (size_t i = 0; i < axes_.size(); ++i) axes_[i] = wanted_[i].joined_if_near(axes_[i]);
  if (axes_.empty() || slots_for(axes_) > limit) axes_ = wanted_;
  numbers_.assign(slots_for(axes_), kUnknown);
  affordable_slots_ -= numbers_.size();
  return Fit::kFresh;
}

const uint32_t* DenseCache::slots_of(std::span<const Vector> keys, Arena& arena) const {
  const uint32_t size = keys[0].size;
  auto* __restrict slots = arena.filled<uint32_t>(size, 0);
  for (size_t i = 0; i < keys.size(); ++i) {
    const int64_t base = axes_[i].range.min;
    const auto extent = static_cast<uint32_t>(axes_[i].extent());
    const int64_t* words = keys[i].words;
    if (keys[i].nulls != nullptr) {
      auto* with_nulls = arena.array<int64_t>(size);
      simd::replace_flagged(words, keys[i].nulls, base + extent - 1, size, with_nulls);
      words = with_nulls;
    }
    simd::accumulate_offsets(words, base, extent, size, slots);
  }
  return slots;
}

bool DenseCache::read_directly(const Vector& key, uint32_t* __restrict numbers) const {
  const uint32_t* known = numbers_.data();
  const int64_t* words = key.words;
  const int64_t base = axes_[0].range.min;
  const uint32_t size = key.size;

#pragma GCC unroll 4
  for (uint32_t row = 0; row < size; ++row) numbers[row] = known[words[row] - base];
  codec::RowMask unknown;
  simd::equal_bits(numbers, size, kUnknown, true, unknown.words.data());
  return unknown.words == codec::RowMask().words;
}

Rows DenseCache::read(const uint32_t* slots, uint32_t size, uint32_t* __restrict numbers, Arena& arena) const {
  const uint32_t* known = numbers_.data();
#pragma GCC unroll 4
  for (uint32_t row = 0; row < size; ++row) numbers[row] = known[slots[row]];
  return rows_with(numbers, size, kUnknown, true, arena);
}

Rows DenseCache::claim(const uint32_t* slots, Rows rows, Arena& arena) {
  uint32_t* known = numbers_.data();
  const auto is_first = [=](uint32_t i) { return std::exchange(known[slots[rows[i]]], kPending) == kUnknown; };
  return compose(rows, rows_where(rows.size, arena, is_first), arena);
}

}  // namespace colonnade
