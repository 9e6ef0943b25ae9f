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
  const RowOrder::Key& first = order_.keys()[0];
  if (const int64_t* words = coarse_words(keys_[0], *first.ordering, first.nulls_first, arena_)) {
    for (const Cut& cut : cuts_) words_.push_back(words[cut.row]);
    words_.resize(kBuckets, INT64_MAX);
  }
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
  const RowOrder::Key& first = order_.keys()[0];
  const int64_t* words = words_.empty() ? nullptr : coarse_words(keys[0], *first.ordering, first.nulls_first, arena);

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
    const uint32_t begin = buckets[row];
    if (words != nullptr && words_[begin] != words[row]) continue;
    uint32_t end = words == nullptr ? cuts_.size() : begin;
    while (end < cuts_.size() && words_[end] == words[row]) ++end;
    const auto is_past = [&](const Cut& cut) { return compare(keys, row, cut.row) >= (cut.is_after ? 1 : 0); };
    buckets[row] = std::partition_point(cuts_.begin() + begin, cuts_.begin() + end, is_past) - cuts_.begin();
  }
  return buckets;
}

}  // namespace colonnade::exec
