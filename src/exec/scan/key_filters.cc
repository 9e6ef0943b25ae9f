#include "exec/scan/key_filters.h"

#include "exec/node/operator.h"

namespace colonnade::exec {

bool KeyFilters::is_ready(Filter& filter, uint32_t rows) const {
  if (filter.batches_to_rest > 0) {
    --filter.batches_to_rest;
    return false;
  }
  if (!filter.set.empty()) return true;
  const Vector* keys = filter.keys();
  filter.rows_offered += rows;
  if (keys == nullptr || filter.rows_offered < keys->size / 2 ||
      !WordSet::pays(*keys, filter.rows_offered, work_mem_bytes() / 2 / filters_.size()))
    return false;
  filter.set.assign(*keys);
  return true;
}

Rows KeyFilters::narrow(Batch& batch, Rows rows) {
  constexpr double kWeightOfBatch = 0.25;
  constexpr double kWorthwhileShare = 0.4;
  constexpr int kRestingBatches = 31;
  for (size_t i = 0; i < filters_.size() && rows.size > 0; ++i) {
    Filter& filter = filters_[i];
    if (!is_ready(filter, rows.size)) continue;
    const Rows passed = filter.set.select(batch.column(filter.column, rows, batch.arena()), batch.arena());
    filter.share_passed += kWeightOfBatch * (static_cast<double>(passed.size) / rows.size - filter.share_passed);
    if (filter.share_passed > kWorthwhileShare) filter.batches_to_rest = kRestingBatches;
    rows = compose(rows, passed, batch.arena());
    if (i > 0 && 2 * filter.share_passed < filters_[i - 1].share_passed) std::swap(filter, filters_[i - 1]);
  }
  return rows;
}

void KeyFilters::clear() {
  for (Filter& filter : filters_) {
    filter.set = {};
    filter.rows_offered = 0;
  }
}

}  // namespace colonnade::exec
