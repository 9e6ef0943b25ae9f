#include "exec/aggregate/order_statistic.h"

#include <cmath>

#include "exec/spill/chunk.h"
#include "pg/boundary.h"
#include "vector/sort/radix_sort.h"

namespace colonnade::exec {

OrderStatistic::OrderStatistic(const AggregateFunction& function, Oid collation, const ValueType& type)
    : function_(function), type_(type), ordering_(function.sort_operator, collation, type) {}

Vector OrderStatistic::of(const Vector& collections, Arena& arena) {
  VectorBuilder results(type_, collections.size, arena);
  for (uint32_t group = 0; group < collections.size; ++group, scratch_.reset()) {
    const bool is_empty = collections.is_null(group);
    ReadyBatch batch;
    const Datum result = is_empty ? 0 : of_values(read_chunk(collections.bytes[group], batch, scratch_).column(0));
    pg_call([&] { results.append(result, is_empty); });
  }
  return results.finish();
}

Datum OrderStatistic::of_values(const Vector& values) {
  using Kind = AggregateFunction::Kind;
  if (function_.kind == Kind::kContinuousPercentile) return Float8GetDatum(interpolated(values));
  if (function_.kind == Kind::kMode) return to_datum(values, commonest_row(values), type_, scratch_);
  const auto place = static_cast<uint32_t>(std::max(std::ceil(function_.fraction * values.size), 1.0)) - 1;
  return to_datum(values, row_in_place(values, ordering_, place, scratch_), type_, scratch_);
}

double OrderStatistic::interpolated(const Vector& values) {
  const auto value_at = [&](double place) {
    return values.reals()[row_in_place(values, ordering_, static_cast<uint32_t>(place), scratch_)];
  };
  const double place = function_.fraction * (values.size - 1);
  const double before = value_at(std::floor(place));
  if (place == std::floor(place)) return before;
  return before + (place - std::floor(place)) * (value_at(std::ceil(place)) - before);
}

// Of values that are equally common, the one that sorts first.
uint32_t OrderStatistic::commonest_row(const Vector& values) {
  const SortColumn column{values, &ordering_};
  const auto [rows, repeats] = radix_sort({&column, 1}, 1, scratch_);
  uint32_t best_start = 0;
  uint32_t best_length = 0;
  for (uint32_t start = 0, place = 0; place < rows.size(); ++place) {
    if (repeats[place] == 0) start = place;
    if (place - start < best_length) continue;
    best_start = start;
    best_length = place - start + 1;
  }
  return rows[best_start];
}

}  // namespace colonnade::exec
