#include <algorithm>
#include <array>

#include "access/order/z_order.h"
#include "access/row_sample.h"

extern "C" {
#include "utils/snapmgr.h"
}

namespace colonnade::access {
namespace {

constexpr uint64_t kSampleRows = 8192;
constexpr int kMaxRankBits = 13;

}  // namespace

ZOrder::ZOrder(Relation table, const RowOrder& order)
    : comparer_(table, order), samples_(pg::make_zeroed<pg::Array<NullableDatum>>(comparer_.size())) {
  if (comparer_.size() > kMaxKeys) {
    ereport(ERROR, errcode(ERRCODE_TOO_MANY_COLUMNS), errmsg("cannot cluster by more than %d columns", kMaxKeys));
  }
  std::uninitialized_default_construct_n(samples_, comparer_.size());
  TupleTableSlot* slot = comparer_.make_slot();
  sample_rows(table, GetActiveSnapshot(), kSampleRows, slot, [&] {
    std::array<NullableDatum, kMaxKeys> keys;
    comparer_.read(slot, keys.data());
    const NullableDatum* kept = comparer_.copy(keys.data());
    for (int key = 0; key < comparer_.size(); ++key) samples_[key].push_back(kept[key]);
  });
  ExecDropSingleTupleTableSlot(slot);

  for (int key = 0; key < comparer_.size(); ++key) {
    // A heap sort stays within bounds even if a user's comparison is inconsistent.
    const auto less = [&](NullableDatum a, NullableDatum b) { return comparer_.compare_key(key, a, b) < 0; };
    std::ranges::make_heap(samples_[key], less);
    std::ranges::sort_heap(samples_[key], less);
  }
}

int64_t ZOrder::place(const NullableDatum* keys) const {
  const int count = comparer_.size();
  const int bits = std::min(kMaxRankBits, 63 / count);
  uint64_t place = 0;
  for (int key = 0; key < count; ++key) {
    const pg::Array<NullableDatum>& sample = samples_[key];
    const auto less = [&](NullableDatum a, NullableDatum b) { return comparer_.compare_key(key, a, b) < 0; };
    // The middle of a run of equal values, so that two values fall on different sides of the top bit.
    const auto equal = std::ranges::equal_range(sample, keys[key], less);
    const uint64_t middle = (equal.begin() - sample.begin()) + equal.size() / 2;
    const uint64_t rank = (middle << bits) / (sample.size() + 1);
    for (int bit = 0; bit < bits; ++bit) place |= (rank >> bit & 1) << (bit * count + count - 1 - key);
  }
  return int64_t(place);
}

}  // namespace colonnade::access
