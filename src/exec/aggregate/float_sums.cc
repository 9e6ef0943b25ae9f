// Floats are added one by one in the order of the rows, which rounds as PostgreSQL does.
#include <cmath>

#include "exec/aggregate/accumulator.h"
#include "exec/aggregate/group_marks.h"
#include "pg/boundary.h"

namespace colonnade::exec {
namespace {

[[gnu::cold]] void check_overflow(double a, double b) {
  if (!std::isinf(a) && !std::isinf(b)) throw Error{ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE, "value out of range: overflow"};
}

template <class Float>
Float checked_sum(Float a, Float b) {
  const Float sum = a + b;
  if (std::isinf(sum)) [[unlikely]]
    check_overflow(a, b);
  return sum;
}

template <class Float>
class FloatSum final : public Accumulator {
 public:
  void grow(uint32_t groups) override {
    sums_.pad(groups, -0.0);  // Adding a value to this gives the value, even -0.
    marks_.grow(groups);
  }
  void clear() override {
    sums_.clear();
    marks_.clear();
  }
  size_t bytes() const override { return sums_.bytes() + marks_.bytes(); }

  void add(const Vector& values, Groups groups, Arena& /*arena*/) override {
    marks_.mark(groups);
    Float* __restrict sums = sums_.data();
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
    for (size_t i = 0; i < groups.size(); ++i) reals[i] = sums_[groups[i]];
    Vector sums = Vector::of_reals(reals, groups.size());
    sums.nulls = marks_.unmarked(groups, arena);
    return sums;
  }

 private:
  Buffer<Float> sums_;
  GroupMarks marks_;
};

// The updates of Youngs and Cramer, and of Chan, Golub and LeVeque for two sets.
class MomentSums final : public Accumulator {
 public:
  void grow(uint32_t groups) override { moments_.pad(groups, {}); }
  void clear() override { moments_.clear(); }
  size_t bytes() const override { return moments_.bytes(); }

  void add(const Vector& values, Groups groups, Arena& /*arena*/) override {
    for (uint32_t row = 0; row < groups.size; ++row) {
      Moments& moments = moments_[groups[row]];
      const Moments before = moments;
      const double value = values.reals()[row];
      moments.count += 1;
      moments.sum += value;
      const double distance = value * moments.count - moments.sum;
      moments.squared_deviations += distance * distance / (moments.count * std::max(before.count, 1.0));
      if (std::isinf(moments.sum) || std::isinf(moments.squared_deviations)) [[unlikely]] {
        check_overflow(before.sum, value);
        moments.squared_deviations = NAN;
      }
    }
  }

  void merge(const Vector& states, Groups groups, Arena& /*arena*/) override {
    for (uint32_t row = 0; row < groups.size; ++row) {
      Moments& a = moments_[groups[row]];
      const Moments b = Moments::from(states.bytes[row]);
      if (a.count == 0 || b.count == 0) {
        a = a.count == 0 ? b : a;
        continue;
      }
      const double distance = a.sum / a.count - b.sum / b.count;
      const double between = a.count * b.count * distance * distance / (a.count + b.count);
      const double deviations = a.squared_deviations + b.squared_deviations + between;
      if (std::isinf(deviations)) check_overflow(a.squared_deviations, b.squared_deviations);
      a = {a.count + b.count, checked_sum(a.sum, b.sum), deviations};
    }
  }

  Vector states(std::span<const uint32_t> groups, Arena& arena) override {
    auto* bytes = arena.array<std::string_view>(groups.size());
    for (size_t i = 0; i < groups.size(); ++i)
      bytes[i] = {reinterpret_cast<const char*>(&moments_[groups[i]]), sizeof(Moments)};
    return Vector::of_bytes(bytes, groups.size());
  }

 private:
  Buffer<Moments> moments_;
};

}  // namespace

std::unique_ptr<Accumulator> make_float_sum(bool as_float4) {
  if (as_float4) return std::make_unique<FloatSum<float>>();
  return std::make_unique<FloatSum<double>>();
}

std::unique_ptr<Accumulator> make_moments() { return std::make_unique<MomentSums>(); }

}  // namespace colonnade::exec
