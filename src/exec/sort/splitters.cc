#include "exec/sort/splitters.h"

#include "exec/spill/partition_store.h"
#include "pg/boundary.h"
#include "vector/sort/coarse_words.h"

namespace colonnade::exec {
namespace {

constexpr uint32_t kBuckets = PartitionStore::kPartitions;
constexpr uint32_t kMaxSampleRows = 32 * kBuckets;

}  // namespace

Splitters::Splitters(const RowOrder& order, const RowStore& rows, size_t memory_limit)
    : order_(order), memory_limit_(memory_limit) {
  for (const RowOrder::Key& key : order.keys()) sample_.add_column(key.column, rows.column(key.column).type());
}

void Splitters::sample(const RowStore& rows) {
  std::vector<uint32_t> chosen;
  uint64_t row = rows_to_pass_;
  while (row < rows.size()) {
    // The gaps vary, since rows often repeat with a period.
    for (chosen.clear(); row < rows.size() && chosen.size() < std::min(rows.batch_rows(), kBuckets);
         row += 1 + stride_ / 2 + (row * 0x9e3779b97f4a7c15 >> 40) % stride_)
      chosen.push_back(row);
    arena_.reset();
    RowStore::Selected batch;
    sample_.append(batch.of(rows, chosen, arena_));
    while (sample_.size() > kMaxSampleRows || (sample_.size() > 1 && sample_.bytes() > memory_limit_)) {
      chosen.clear();
      for (uint32_t kept = 0; kept < sample_.size(); kept += 2) chosen.push_back(kept);
      sample_.retain(chosen);
      stride_ = std::min(2 * stride_, uint64_t{UINT32_MAX});
    }
  }
  rows_to_pass_ = row - rows.size();
}

void Splitters::choose() {
  arena_.reset();
  for (const RowOrder::Key& key : order_.keys()) keys_.push_back(sample_.column(key.column).all(arena_));
  const std::span<const uint32_t> sorted = order_.sort(sample_, arena_);
  for (uint32_t bucket = 1; bucket < kBuckets; ++bucket) {
    const uint32_t row = sorted[bucket * sorted.size() / kBuckets];
    if (cuts_.empty() || compare(keys_, row, cuts_.back().row) != 0) {
      cuts_.push_back({row, false});
    } else if (!cuts_.back().is_after) {
      tied_buckets_ |= uint64_t{1} << cuts_.size();
      cuts_.push_back({row, true});
    }
  }
  const auto at_cuts = [this](const int64_t* words) {
    std::vector<int64_t> picked(words == nullptr ? 0 : kBuckets, INT64_MAX);
    for (size_t i = 0; words != nullptr && i < cuts_.size(); ++i) picked[i] = words[cuts_[i].row];
    return picked;
  };
  words_ = at_cuts(words_of(keys_, 0, arena_));
  const bool first_is_exact = order_.keys()[0].ordering->domain() == Domain::kInteger;
  if (first_is_exact && keys_.size() > 1 && std::ranges::adjacent_find(words_) < words_.begin() + std::ssize(cuts_))
    second_words_ = at_cuts(words_of(keys_, 1, arena_));
}

const int64_t* Splitters::words_of(std::span<const Vector> keys, size_t index, Arena& arena) const {
  const RowOrder::Key& key = order_.keys()[index];
  return coarse_words(keys[index], *key.ordering, key.nulls_first, arena);
}

int Splitters::compare(std::span<const Vector> keys, uint32_t row, uint32_t sampled) const {
  check_interrupts();
  for (size_t i = 0; i < keys.size(); ++i) {
    if (const int order = order_.keys()[i].compare(keys[i], row, keys_[i], sampled); order != 0) return order;
  }
  return 0;
}

const uint32_t* Splitters::buckets_of(Batch& batch) const {
  Arena& arena = batch.arena();
  const std::span keys(arena.array<Vector>(keys_.size()), keys_.size());
  for (size_t i = 0; i < keys.size(); ++i) keys[i] = batch.column(order_.keys()[i].column);
  const int64_t* words = words_.empty() ? nullptr : words_of(keys, 0, arena);
  const int64_t* second_words = words == nullptr || second_words_.empty() ? nullptr : words_of(keys, 1, arena);

  // One step for all rows at a time, since each of a row's steps must wait for the last.
  const uint32_t size = batch.size();
  auto* __restrict buckets = arena.filled<uint32_t>(size, 0);
  for (uint32_t step = kBuckets / 2; words != nullptr && step > 0; step /= 2) {
    const int64_t* cut_words = words_.data() + step - 1;
    for (uint32_t row = 0; row < size; ++row)
      buckets[row] += step & -static_cast<uint32_t>(cut_words[buckets[row]] < words[row]);
  }
  for (uint32_t row = 0; row < size; ++row) {
    // The row is past all cuts before `begin`, and past none from `end` on.
    uint32_t begin = buckets[row];
    if (words != nullptr && words_[begin] != words[row]) continue;
    uint32_t end = cuts_.size();
    if (words != nullptr) end = end_of(words_.data(), begin, end, [&](int64_t word) { return word == words[row]; });
    // NULL shares its word with a value at either end.
    if (second_words != nullptr && words[row] != INT64_MIN && words[row] != INT64_MAX) {
      begin = end_of(second_words_.data(), begin, end, [&](int64_t word) { return word < second_words[row]; });
      if (begin < end && second_words_[begin] != second_words[row]) end = begin;
    }
    const auto is_past = [&](const Cut& cut) { return compare(keys, row, cut.row) >= (cut.is_after ? 1 : 0); };
    buckets[row] = std::partition_point(cuts_.begin() + begin, cuts_.begin() + end, is_past) - cuts_.begin();
  }
  return buckets;
}

}  // namespace colonnade::exec
