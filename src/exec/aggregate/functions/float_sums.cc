// Floats are added one by one in the order of the rows, which rounds as PostgreSQL does.
#include <cmath>

#include "exec/aggregate/aggregate_function.h"
#include "exec/aggregate/functions/value_per_group.h"
#include "pg/boundary.h"
#include "series/moments.h"

extern "C" {
#include "catalog/pg_type_d.h"
#include "utils/array.h"
#include "utils/fmgroids.h"
}

namespace colonnade::exec {
namespace {

using series::check_overflow;
using series::checked_sum;
using series::joint_deviations;
using series::Moments;

// In the order in which PostgreSQL's final functions take them.
struct PairMoments {
  double count = 0;
  double x_sum = 0;
  double x_squared_deviations = 0;
  double y_sum = 0;
  double y_squared_deviations = 0;
  double deviation_products = 0;
};

template <class Float>
class FloatSum final : public ValuePerGroup<Float> {
 public:
  FloatSum() : ValuePerGroup<Float>(-0.0) {}  // Adding a value to this gives the value, even -0.

  bool merges_exactly() const override { return false; }

  void add(const Vector& values, Groups groups, Arena& /*arena*/) override {
    this->marks_.mark(groups);
    Float* __restrict sums = this->values_.data();
    const double* reals = values.reals();
    if (groups.single) {
      Float sum = sums[groups[0]];
      for (uint32_t row = 0; row < groups.size; ++row) sum = checked_sum<Float>(sum, reals[row]);
      sums[groups[0]] = sum;
      return;
    }
#pragma GCC unroll 4
    for (uint32_t row = 0; row < groups.size; ++row)
      sums[groups[row]] = checked_sum<Float>(sums[groups[row]], reals[row]);
  }

  Vector states(std::span<const uint32_t> groups, Arena& arena) override {
    auto* reals = arena.array<double>(groups.size());
    for (size_t i = 0; i < groups.size(); ++i) reals[i] = this->values_[groups[i]];
    Vector sums = Vector::of_reals(reals, groups.size());
    sums.nulls = this->marks_.unmarked(groups, arena);
    return sums;
  }
};

void add_value(Moments& moments, const Vector& values, uint32_t row) { moments.add(values.reals()[row]); }

void add_value(PairMoments& moments, const Vector& points, uint32_t row) {
  const PairMoments before = moments;
  const auto [x, y] = from_bytes<std::array<double, 2>>(points.bytes_at(row));
  moments.count += 1;
  moments.x_sum += x;
  moments.y_sum += y;
  const double x_distance = x * moments.count - moments.x_sum;
  const double y_distance = y * moments.count - moments.y_sum;
  const double weight = 1 / (moments.count * std::max(before.count, 1.0));
  moments.x_squared_deviations += x_distance * x_distance * weight;
  moments.y_squared_deviations += y_distance * y_distance * weight;
  moments.deviation_products += x_distance * y_distance * weight;
  if (std::isfinite(moments.x_squared_deviations + moments.y_squared_deviations + moments.deviation_products)) return;

  if (std::isinf(moments.x_sum) || std::isinf(moments.x_squared_deviations)) check_overflow(before.x_sum, x);
  if (std::isinf(moments.y_sum) || std::isinf(moments.y_squared_deviations)) check_overflow(before.y_sum, y);
  if (std::isinf(moments.deviation_products) && !std::isinf(before.x_sum) && !std::isinf(x))
    check_overflow(before.y_sum, y);
  for (double* sum : {&moments.x_squared_deviations, &moments.y_squared_deviations, &moments.deviation_products}) {
    if (std::isinf(*sum)) *sum = NAN;
  }
}

PairMoments joined(const PairMoments& a, const PairMoments& b) {
  const double x = a.x_sum / a.count - b.x_sum / b.count;
  const double y = a.y_sum / a.count - b.y_sum / b.count;
  return {a.count + b.count,
          checked_sum(a.x_sum, b.x_sum),
          joint_deviations(a.x_squared_deviations, b.x_squared_deviations, a.count, b.count, x, x),
          checked_sum(a.y_sum, b.y_sum),
          joint_deviations(a.y_squared_deviations, b.y_squared_deviations, a.count, b.count, y, y),
          joint_deviations(a.deviation_products, b.deviation_products, a.count, b.count, x, y)};
}

template <class State>
class MomentSums final : public Accumulator {
 public:
  void grow(uint32_t groups) override { moments_.pad(groups, {}); }
  void clear() override { moments_.clear(); }
  size_t bytes() const override { return moments_.bytes(); }
  bool merges_exactly() const override { return false; }

  void add(const Vector& values, Groups groups, Arena& /*arena*/) override {
    for (uint32_t row = 0; row < groups.size; ++row) add_value(moments_[groups[row]], values, row);
  }

  void merge(const Vector& states, Groups groups, Arena& /*arena*/) override {
    for (uint32_t row = 0; row < groups.size; ++row) {
      State& own = moments_[groups[row]];
      const auto other = from_bytes<State>(states.bytes[row]);
      if (other.count > 0) own = own.count == 0 ? other : joined(own, other);
    }
  }

  Vector states(std::span<const uint32_t> groups, Arena& arena) override {
    auto* bytes = arena.array<std::string_view>(groups.size());
    for (size_t i = 0; i < groups.size(); ++i) bytes[i] = bytes_of(moments_[groups[i]]);
    return Vector::of_bytes(bytes, groups.size());
  }

 private:
  GrowingArray<State> moments_;
};

// `result(i)` is empty for NULL.
template <class Result>
Vector doubles(uint32_t size, Arena& arena, Result result) {
  auto* values = arena.array<double>(size);
  auto* nulls = arena.array<uint8_t>(size);
  for (uint32_t i = 0; i < size; ++i) {
    const std::optional<double> value = result(i);
    values[i] = value.value_or(0);
    nulls[i] = value ? 0 : 1;
  }
  Vector vector = Vector::of_reals(values, size);
  if (std::memchr(nulls, 1, size) != nullptr) vector.nulls = nulls;
  return vector;
}

AggregateResult start_average(const AggregateCall& call, Accumulators& accumulators) {
  return [counts_of = accumulators.value_count(call.argument),
          sums_of = start_plain<make_double_sum>(call, accumulators)](std::span<const uint32_t> groups, Arena& arena) {
    const int64_t* counts = counts_of(groups, arena).words;
    const double* sums = sums_of(groups, arena).reals();
    return doubles(groups.size(), arena, [&](uint32_t i) -> std::optional<double> {
      if (counts[i] == 0) return std::nullopt;
      return (sums[i] + 0.0) / static_cast<double>(counts[i]);  // This sum is never -0.
    });
  };
}

template <bool kOfSample, bool kSquareRoot>
AggregateResult start_spread(const AggregateCall& call, Accumulators& accumulators) {
  return [moments_of = start_plain<make_accumulator<MomentSums<Moments>>>(call, accumulators)](
             std::span<const uint32_t> groups, Arena& arena) {
    const Vector states = moments_of(groups, arena);
    return doubles(groups.size(), arena, [&](uint32_t i) -> std::optional<double> {
      return from_bytes<Moments>(states.bytes[i]).spread(kOfSample, kSquareRoot);
    });
  };
}

Vector finish_regression(Oid final_function, const Vector& moments, ScratchContext& scratch, Arena& arena) {
  FmgrInfo function{};
  pg_call([&] { fmgr_info(final_function, &function); });
  return finish_each(moments.size, kDoubleType, scratch, arena, [&](uint32_t i) -> NullableDatum {
    auto sums = from_bytes<std::array<Datum, sizeof(PairMoments) / sizeof(double)>>(moments.bytes[i]);
    auto* call = static_cast<FunctionCallInfo>(palloc0(SizeForFunctionCallInfo(1)));
    InitFunctionCallInfoData(*call, &function, 1, InvalidOid, nullptr, nullptr);
    call->args[0].value =
        PointerGetDatum(construct_array(sums.data(), sums.size(), FLOAT8OID, sizeof(double), true, TYPALIGN_DOUBLE));
    const Datum result = FunctionCallInvoke(call);
    return {result, call->isnull};
  });
}

// The dependent variable comes first in the call.
Expr* point_of(const AggregateCall& call) {
  return pg_call([&] { return call_of(F_POINT_FLOAT8_FLOAT8, POINTOID, {call.arguments[1], call.arguments[0]}); });
}

AggregateResult start_pair_count(const AggregateCall& call, Accumulators& accumulators) {
  return accumulators.value_count(point_of(call));
}

// A correlation, a covariance or a part of a linear fit.
AggregateResult start_regression(const AggregateCall& call, Accumulators& accumulators) {
  return [moments_of = accumulators.states({make_accumulator<MomentSums<PairMoments>>}, point_of(call)),
          function = call.final_function,
          scratch = ScratchContext()](std::span<const uint32_t> groups, Arena& arena) mutable {
    return finish_regression(function, moments_of(groups, arena), scratch, arena);
  };
}

}  // namespace

std::unique_ptr<Accumulator> make_double_sum(const Accumulator::Setting& /*setting*/) {
  return std::make_unique<FloatSum<double>>();
}

std::unique_ptr<Accumulator> make_float_sum(const Accumulator::Setting& /*setting*/) {
  return std::make_unique<FloatSum<float>>();
}

std::optional<AggregateFunction> find_float_aggregate(const AggregateCall& call) {
  if (call.transition_function == F_INT8INC_FLOAT8_FLOAT8) return {{.start = start_pair_count, .is_count = true}};
  if (call.transition_function == F_FLOAT8_REGR_ACCUM)
    return {{.start = start_regression, .hazard = Hazard::kHugeValues}};
  if (call.transition_function == F_FLOAT4PL)
    return {{.start = start_plain<make_float_sum>, .hazard = Hazard::kErrors}};
  if (call.transition_function == F_FLOAT8PL)
    return {{.start = start_plain<make_double_sum>, .hazard = Hazard::kHugeValues}};
  switch (call.final_function) {
    case F_FLOAT8_AVG: return {{.start = start_average, .hazard = Hazard::kHugeValues}};
    case F_FLOAT8_VAR_POP: return {{.start = start_spread<false, false>, .hazard = Hazard::kHugeValues}};
    case F_FLOAT8_VAR_SAMP: return {{.start = start_spread<true, false>, .hazard = Hazard::kHugeValues}};
    case F_FLOAT8_STDDEV_POP: return {{.start = start_spread<false, true>, .hazard = Hazard::kHugeValues}};
    case F_FLOAT8_STDDEV_SAMP: return {{.start = start_spread<true, true>, .hazard = Hazard::kHugeValues}};
    default: return std::nullopt;
  }
}

}  // namespace colonnade::exec
