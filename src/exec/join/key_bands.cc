#include "exec/join/key_bands.h"

#include "exec/node/counters.h"
#include "vector/row_selection.h"

namespace colonnade::exec {
namespace {

constexpr uint64_t kMostRows = 128 * kBatchRows;
// A band reaches past its first batch by so many chunks, or by as many as that batch needs.
constexpr size_t kLeastReach = 4;
// Neighbouring bands read some of the same chunks.
constexpr uint64_t kReadsPerRow = 4;

// With their exact bounds, if there are any.
Vector without_null_keys(const Vector& keys, Arena& arena) {
  Vector present = without_nulls(keys, rows_not_null(keys.nulls, keys.size, arena), arena);
  present.bounded = false;
  return present.size == 0 ? present : present.within(bounds_of(present));
}

// The bounds of all keys but those that lie far from most.
Bounds bounds_of_most(const Vector& keys) {
  std::array<int64_t, 15> sample{};
  // At uneven distances, since keys may repeat a pattern.
  constexpr uint32_t kGoldenRatio = 0x9e3779b9;
  for (uint32_t i = 0; i < sample.size(); ++i)
    sample[i] = keys.words[uint64_t{(i + 1) * kGoldenRatio} * keys.size >> 32];
  std::ranges::sort(sample);
  const __int128 low = sample[2];
  const __int128 high = sample[sample.size() - 3];
  const __int128 margin = 4 * (high - low + 1);
  return {static_cast<int64_t>(std::max<__int128>(low - margin, keys.bounds.min)),
          static_cast<int64_t>(std::min<__int128>(high + margin, keys.bounds.max))};
}

}  // namespace

KeyBands::KeyBands(PlanState& node, RunStore& build_rows, RowStore probe_columns, size_t memory_limit,
                   size_t bytes_per_row)
    : node_(node),
      build_rows_(build_rows),
      memory_limit_(memory_limit),
      bytes_per_row_(bytes_per_row),
      allowance_(static_cast<int64_t>(kReadsPerRow * build_rows.store().rows() + kMostRows)),
      probe_columns_(std::move(probe_columns)),
      strays_(node, memory_limit / 8) {}

// The chunks' own size counts too, since the rows of some may be far longer than the average.
bool KeyBands::fits(const RunStore::Extent& extent) const {
  return extent.rows <= kMostRows && std::max(extent.rows * bytes_per_row_, 3 * extent.bytes) <= memory_limit_ / 4 * 3;
}

bool KeyBands::suit(const Vector& keys, Arena& arena) const {
  const RunStore::Extent usual = build_rows_.usual_extent();
  const Vector present = without_null_keys(keys, arena);
  return usual.rows <= kMostRows / 2 && fits(usual) &&
         (present.size == 0 || fits(build_rows_.extent_of(bounds_of_most(present))));
}

BatchSource* KeyBands::follow(const Vector& keys, Arena& arena) {
  allowance_ += keys.size;
  batch_keys_ = keys.bounds;
  if (keys.bounded && holds(batch_keys_)) return nullptr;
  const Vector present = without_null_keys(keys, arena);
  batch_keys_ = present.size == 0 ? kNoKeys : present.bounds;
  if (allowance_ < 0 || holds(batch_keys_)) return nullptr;
  const Bounds needed = bounds_of_most(present);
  if (holds(needed)) return nullptr;

  const RunStore::Extent least = build_rows_.extent_of(needed);
  allowance_ -= static_cast<int64_t>(least.chunks_tested);
  if (!fits(least)) return nullptr;
  for (size_t reach = std::max(kLeastReach, least.chunks);; reach /= 2) {
    band_ = {needed.min, build_rows_.reach_from(needed.max, reach)};
    const RunStore::Extent extent = build_rows_.extent_of(band_);
    if (!fits(extent)) continue;  // With no reach, it is the least.
    allowance_ -= static_cast<int64_t>(extent.rows);
    count(node_, Counter::kBands, 1);
    build_reader_.open(build_rows_, band_);
    return &build_reader_;
  }
}

// NULL matches nothing, in whatever band.
Rows KeyBands::admit(Batch& batch, const Vector& keys) {
  if (holds(batch_keys_)) return Rows::all(keys.size);
  Arena& arena = batch.arena();
  const Rows rows = rows_where(
      keys.size, arena, [&](uint32_t row) { return keys.is_null(row) || holds({keys.words[row], keys.words[row]}); });
  if (rows.is_all()) return rows;

  const Rows others = other_rows(rows, keys.size, arena);
  Selection selection;
  strays_.append(probe_columns_.columns_of(selection.of(batch, others)), others.size);
  count(node_, Counter::kStrayRows, others.size);
  note_strays(gather(keys, others, arena));
  return rows;
}

std::pair<uint64_t&, uint64_t> KeyBands::bit_of(int64_t key) const {
  const uint64_t hash = (key ^ key >> 32) * 0x9e3779b97f4a7c15;
  return {stray_hashes_[(hash >> 32) * stray_hashes_.size() >> 32], uint64_t{1} << (hash >> 26) % 64};
}

void KeyBands::note_strays(const Vector& keys) {
  constexpr uint64_t kRowsPerWord = 8;
  const uint64_t most_words = std::min(memory_limit_ / 8 / sizeof(uint64_t), size_t{UINT32_MAX});
  if (stray_hashes_.empty())
    stray_hashes_.assign(std::min(build_rows_.store().rows() / kRowsPerWord + 1, most_words), 0);
  for (const int64_t key : std::span(keys.words, keys.size)) {
    const auto [word, bit] = bit_of(key);
    word |= bit;
    stray_bounds_ = {std::min(stray_bounds_.min, key), std::max(stray_bounds_.max, key)};
  }
}

std::optional<KeyBands::Strays> KeyBands::take_strays() {
  if (strays_.empty() || std::exchange(has_given_strays_, true)) return std::nullopt;
  build_reader_.open(build_rows_, stray_bounds_, [this](const Vector& keys, uint64_t /*first_number*/, Arena& arena) {
    return rows_where(keys.size, arena, [&](uint32_t row) {
      const auto [word, bit] = bit_of(keys.words[row]);
      return (word & bit) != 0;
    });
  });
  return Strays{build_reader_, stray_reader_};
}

}  // namespace colonnade::exec
