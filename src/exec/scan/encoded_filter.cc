#include "exec/scan/encoded_filter.h"

#include <algorithm>

namespace colonnade::exec {
namespace {

void keep_rows(codec::RowMask& rows, const codec::RowMask& mask, bool inside) {
  const uint64_t flip = inside ? 0 : UINT64_MAX;
  for (uint32_t i = 0; i < codec::RowMask::kWords; ++i) rows.words[i] &= mask.words[i] ^ flip;
}

}  // namespace

void EncodedFilter::add(int column, Keep keep, Bounds range) {
  for (Step& step : steps_) {
    if (step.column != column || step.keep != Keep::kInside || keep != Keep::kInside) continue;
    step.range = {std::max(step.range.min, range.min), std::min(step.range.max, range.max)};
    return;
  }
  steps_.push_back({column, keep, range});
}

void EncodedFilter::apply(EncodedBatch& batch, codec::RowMask& rows) const {
  codec::RowMask mask;
  for (const auto& [column, keep, range] : steps_) {
    if (keep == Keep::kInside || keep == Keep::kOutside) {
      batch.select_between(column, range, mask);
      keep_rows(rows, mask, keep == Keep::kInside);
    }
    if (keep != Keep::kInside && batch.statistics(column)->null_count > 0) {
      batch.select_nulls(column, mask);
      keep_rows(rows, mask, keep == Keep::kNulls);
    }
    if (std::ranges::all_of(rows.words, [](uint64_t word) { return word == 0; })) return;
  }
}

}  // namespace colonnade::exec
