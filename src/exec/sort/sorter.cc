#include "exec/sort/sorter.h"

#include "exec/spill/partitioner.h"
#include "vector/row_selection.h"

namespace colonnade::exec {
namespace {

constexpr size_t kLeastMemory = size_t{256} << 10;

}  // namespace

Sorter::Sorter(PlanState& node, RowStore rows, std::span<const SortKey> keys, size_t memory_limit)
    : node_(node),
      memory_limit_(std::max(memory_limit, kLeastMemory)),
      rows_(std::move(rows)),
      order_(keys, rows_),
      spool_(node) {}

bool Sorter::fits() const {
  return rows_.bytes() + rows_.size() * kSortBytesPerRow <= memory_limit_ && rows_.size() < kMaxStoredRows;
}

void Sorter::add(Batch& batch) {
  rows_.append(batch);
  batch_rows_ = std::min(batch_rows_, rows_.batch_rows());
  if (!fits() && rows_.size() > 1) spool_rows();
}

void Sorter::add_all(BatchSource& source) {
  while (Batch* batch = source.next()) add(*batch);
}

void Sorter::spool_rows() {
  has_spilled_ = true;
  order_.allow_grouping(false);
  if (!order_.keys().empty())
    (splitters_ ? *splitters_ : splitters_.emplace(order_, rows_, memory_limit_ / 4)).sample(rows_);
  for (row_reader_.open(rows_); Batch* batch = row_reader_.next();)
    spool_.append_chunk(rows_.columns_of(*batch), batch->size());
  rows_.clear();
}

void Sorter::sort(std::span<const Places> wanted) {
  wanted_ = wanted;
  sort_or_deal_out();
}

void Sorter::sort(const RowStore& rows, std::span<const Places> wanted) {
  row_reader_.open(rows, order_.sort(rows, arena_, wanted));
  source_ = &row_reader_;
}

void Sorter::sort_or_deal_out() {
  if (spool_.empty()) {
    arena_.reset();
    sorted_ = order_.sort(rows_, arena_, wanted_, std::exchange(place_, place_ + rows_.size()));
    rewind();
    source_ = &row_reader_;
    return;
  }
  spool_rows();
  spool_reader_.rewind();
  source_ = splitters_ ? nullptr : &spool_reader_;
  if (!splitters_) return;

  rows_ = rows_.without_rows();
  arena_ = {};
  splitters_->choose();
  Partitioner buckets(std::make_unique<PartitionStore>(node_, 0), rows_.without_rows(), memory_limit_ / 2);
  while (Batch* batch = spool_reader_.next())
    buckets.add(*batch, Rows::all(batch->size()), splitters_->buckets_of(*batch));
  buckets.finish();
  levels_.push_back({buckets.take_store(), splitters_->tied_buckets()});
  splitters_.reset();
  spool_.clear();
}

Batch* Sorter::next() {
  do {
    while (Batch* batch = source_ == nullptr ? nullptr : source_->next()) {
      if (source_ != &bucket_reader_) return batch;
      if (Batch* part = wanted_part(*batch)) return part;
    }
  } while (open_next_bucket());
  return nullptr;
}

// Of rows that come in their order.
Batch* Sorter::wanted_part(Batch& batch) {
  const uint64_t first = std::exchange(place_, place_ + batch.size());
  const Rows rows = rows_where(batch.size(), batch.arena(), [&](uint32_t row) {
    while (!wanted_.empty() && wanted_[0].end <= first + row) wanted_ = wanted_.subspan(1);
    return !wanted_.empty() && wanted_[0].begin <= first + row;
  });
  return rows.size == 0 ? nullptr : &selection_.of(batch, rows);
}

bool Sorter::open_next_bucket() {
  while (!levels_.empty()) {
    PartitionStore& buckets = *levels_.back().buckets;
    const auto bucket = buckets.claim();
    if (!bucket) {
      source_ = nullptr;
      buckets.close();
      levels_.pop_back();
      continue;
    }
    const uint64_t end = place_ + buckets.rows_in(*bucket);
    wanted_ = places_after(wanted_, place_);
    if (end == place_ || wanted_.empty() || wanted_[0].begin >= end) {
      place_ = end;
      continue;
    }
    bucket_reader_.open(buckets, *bucket);
    source_ = &bucket_reader_;
    if ((levels_.back().tied_buckets >> *bucket & 1) != 0) return true;
    rows_.clear();
    add_all(bucket_reader_);
    sort_or_deal_out();
    return true;
  }
  return false;
}

void Sorter::clear() {
  for (const Level& level : levels_) level.buckets->close();
  levels_.clear();
  spool_.clear();
  splitters_.reset();
  rows_.clear();
  batch_rows_ = kBatchRows;
  has_spilled_ = false;
  order_.allow_grouping(true);
  place_ = 0;
  source_ = nullptr;
}

}  // namespace colonnade::exec
