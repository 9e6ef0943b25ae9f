#include "exec/aggregate/aggregate_function.h"
#include "exec/aggregate/functions/value_per_group.h"
#include "pg/boundary.h"

extern "C" {
#include "utils/fmgroids.h"
#include "utils/fmgrprotos.h"
#include "utils/timestamp.h"
}

namespace colonnade::exec {
namespace {

class IntervalSum final : public ValuePerGroup<Interval> {
 public:
  IntervalSum() : ValuePerGroup(Interval{}) {}

  void add(const Vector& values, Groups groups, Arena& /*arena*/) override {
    marks_.mark(groups);
    for (uint32_t row = 0; row < groups.size; ++row) {
      Interval& sum = values_[groups[row]];
      sum = plus(sum, from_bytes<Interval>(values.bytes_at(row)));
    }
  }

  Vector states(std::span<const uint32_t> groups, Arena& arena) override {
    auto* bytes = arena.array<std::string_view>(groups.size());
    for (size_t i = 0; i < groups.size(); ++i) bytes[i] = bytes_of(values_[groups[i]]);
    Vector sums = Vector::of_bytes(bytes, groups.size());
    sums.nulls = marks_.unmarked(groups, arena);
    return sums;
  }

 private:
  // Not by interval_pl(), since a window's tree of frames must be able to catch the error.
  static Interval plus(Interval a, Interval b) {
    Interval sum{};
    const bool overflows = __builtin_add_overflow(a.time, b.time, &sum.time) ||
                           __builtin_add_overflow(a.day, b.day, &sum.day) ||
                           __builtin_add_overflow(a.month, b.month, &sum.month);
    if (INTERVAL_NOT_FINITE(&b)) std::swap(a, b);
    if (!INTERVAL_NOT_FINITE(&a) && !overflows && !INTERVAL_NOT_FINITE(&sum)) return sum;
    if (INTERVAL_NOT_FINITE(&a) && (!INTERVAL_NOT_FINITE(&b) || a.time == b.time)) return a;
    throw Error{ERRCODE_DATETIME_VALUE_OUT_OF_RANGE, "interval out of range"};
  }
};

AggregateResult start_average(const AggregateCall& call, Accumulators& accumulators) {
  return [counts_of = accumulators.value_count(call.argument),
          sums_of = start_plain<make_accumulator<IntervalSum>>(call, accumulators), type = call.result_type,
          scratch = ScratchContext()](std::span<const uint32_t> groups, Arena& arena) mutable {
    const int64_t* counts = counts_of(groups, arena).words;
    const Datum* sums = to_datums(sums_of(groups, arena), type, arena);
    return finish_each(groups.size(), type, scratch, arena, [&](uint32_t i) -> NullableDatum {
      if (counts[i] == 0) return {0, true};
      return {DirectFunctionCall2(interval_div, sums[i], Float8GetDatum(static_cast<double>(counts[i])))};
    });
  };
}

}  // namespace

// Infinities of both signs have no sum.
std::optional<AggregateFunction> find_interval_aggregate(const AggregateCall& call) {
  if (call.final_function != F_INTERVAL_SUM && call.final_function != F_INTERVAL_AVG) return std::nullopt;
  return {{call.final_function == F_INTERVAL_SUM ? start_plain<make_accumulator<IntervalSum>> : start_average,
           AggregateFunction::Distinct::kTakesEachOnce, Hazard::kErrors}};
}

}  // namespace colonnade::exec
