#include "exec/aggregate/first_keys.h"

#include "vector/row_selection.h"
#include "vector/simd.h"

namespace colonnade::exec {

FirstKeys::FirstKeys(const AggregatePlan::Limit& limit, size_t memory_limit)
    : limit_(limit), seen_({Equality(kBigintType)}, memory_limit) {}

RuntimeFilter FirstKeys::filter(bool may_reorder) {
  return {Domain::kInteger, limit_.descending ? Sign::kGreaterOrEqual : Sign::kLessOrEqual, limit_.nulls_first,
          [this] { return threshold_ ? &operand_ : nullptr; }, may_reorder && limit_.first_keys_come_last};
}

Rows FirstKeys::rows_within(const Vector& keys, Arena& arena) const {
  if (!threshold_) return Rows::all(keys.size);
  codec::RowMask mask;
  simd::between_bits(keys.words, keys.size, limit_.descending ? *threshold_ : INT64_MIN,
                     limit_.descending ? INT64_MAX : *threshold_, mask.words.data());
  if (keys.nulls == nullptr) return rows_in(mask, keys.size, arena);
  return rows_where(keys.size, arena,
                    [&](uint32_t row) { return keys.is_null(row) ? limit_.nulls_first : mask.test(row); });
}

void FirstKeys::tighten(Arena& arena) {
  const std::span values(arena.array<int64_t>(seen_.size()), seen_.size());
  std::copy_n(seen_.key(0).all(arena).words, values.size(), values.begin());
  const int64_t flip = limit_.descending ? -1 : 0;
  std::ranges::nth_element(values, values.begin() + limit_.groups - 1, {},
                           [flip](int64_t word) { return word ^ flip; });
  operand_ = Vector::of_words(&threshold_.emplace(values[limit_.groups - 1]), 1);
  seen_.clear();
  for (uint32_t first = 0; first < limit_.groups; first += kBatchRows) {
    const Vector some = Vector::of_words(&values[first], std::min(kBatchRows, limit_.groups - first));
    seen_.insert({&some, 1}, arena);
  }
}

Batch* FirstKeys::narrow_input(Batch& rows) {
  Arena& arena = rows.arena();
  const Vector& keys = rows.column(limit_.column);
  const Rows within = rows_within(keys, arena);
  if (within.size == 0) return nullptr;
  Vector present = gather(keys, within, arena);
  present = without_nulls(present, rows_not_null(present.nulls, present.size, arena), arena);
  if (present.size > 0) seen_.insert({&present, 1}, arena);
  // Not for each new value, since it takes time for all.
  if (seen_.size() >= limit_.groups + (threshold_ ? limit_.groups / 4 + 1 : 0)) tighten(arena);
  return &selection_.of(rows, within);
}

Batch* FirstKeys::narrow_output(Batch& groups) {
  const Rows within = rows_within(groups.column(limit_.column), groups.arena());
  return within.size == 0 ? nullptr : &selection_.of(groups, within);
}

void FirstKeys::clear() {
  seen_.clear();
  threshold_.reset();
}

}  // namespace colonnade::exec
