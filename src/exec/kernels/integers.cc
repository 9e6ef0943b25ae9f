#include "exec/kernels/integers.h"

#include <algorithm>
#include <cstdlib>

extern "C" {
#include "utils/fmgroids.h"
}

namespace colonnade::exec {
namespace {

using simd::Operation;

bool includes(Bounds outer, Bounds inner) { return outer.min <= inner.min && inner.max <= outer.max; }

bool overflows(Operation operation, int64_t a, int64_t b, int64_t* result) {
  switch (operation) {
    case Operation::kAdd: return __builtin_add_overflow(a, b, result);
    case Operation::kSubtract: return __builtin_sub_overflow(a, b, result);
    default: return __builtin_mul_overflow(a, b, result);
  }
}

// Each operation has its extremes at the corners.
std::optional<Bounds> result_bounds(Operation operation, Bounds a, Bounds b) {
  Bounds bounds{INT64_MAX, INT64_MIN};
  for (const int64_t x : {a.min, a.max}) {
    for (const int64_t y : {b.min, b.max}) {
      int64_t corner = 0;
      if (overflows(operation, x, y, &corner)) return std::nullopt;
      bounds = {std::min(bounds.min, corner), std::max(bounds.max, corner)};
    }
  }
  return bounds;
}

Result in_result_range(const Call& call, const Result& result) {
  return result ? confined(*result, range_of(call.result_type)) : std::nullopt;
}

template <Operation kOperation>
Result arithmetic(const Call& call) {
  return in_result_range(call, calculate(kOperation, call[0], call[1], call.arena));
}

// Below 2^31, a quotient taken in doubles truncates to the exact one, and vectorizes.
Vector divide_narrow(const Call& call, bool remainder, Bounds dividends, int32_t divisor) {
  const int64_t* words = call[0].words;
  const auto quotient = [=](uint32_t row) {
    return static_cast<int32_t>(static_cast<double>(static_cast<int32_t>(words[row])) / divisor);
  };
  if (!remainder) return generate(call, quotient).within({dividends.min / divisor, dividends.max / divisor});
  return generate(call, [=](uint32_t row) { return static_cast<int32_t>(words[row]) - quotient(row) * divisor; })
      .within({dividends.min < 0 ? 1 - divisor : 0, divisor - 1});
}

template <bool kRemainder>
Result divide(const Call& call) {
  const int64_t* a = call[0].words;
  const int64_t* b = call[1].words;
  if (call[1].constant && b[0] > 0 && b[0] <= INT32_MAX) {
    const Bounds dividends = bounds_of(call[0]);
    if (includes({INT32_MIN, INT32_MAX}, dividends)) {
      return divide_narrow(call, kRemainder, dividends, static_cast<int32_t>(b[0]));
    }
  }
  bool undefined = false;
  const Vector results = generate(call, [&](uint32_t row) -> int64_t {
    if (b[row] != 0 && (b[row] != -1 || a[row] != INT64_MIN)) return kRemainder ? a[row] % b[row] : a[row] / b[row];
    undefined = undefined || !call.is_null(row);
    return 0;
  });
  return undefined ? std::nullopt : in_result_range(call, results);
}

template <bool kAbsolute>
Result change_sign(const Call& call) {
  if (bounds_of(call[0]).min == INT64_MIN) return std::nullopt;
  const int64_t* words = call[0].words;
  return in_result_range(call,
                         generate(call, [=](uint32_t row) { return kAbsolute ? std::abs(words[row]) : -words[row]; }));
}

template <class Combine>
Result bitwise(const Call& call) {
  return generate(call, [a = call[0].words, b = call[1].words](uint32_t row) { return Combine{}(a[row], b[row]); });
}

Result narrow(const Call& call) { return in_result_range(call, call[0]); }

}  // namespace

Bounds range_of(const ValueType& type) {
  const int64_t max = INT64_MAX >> (64 - 8 * type.length);
  return {-max - 1, max};
}

Result confined(Vector words, Bounds range) {
  if (!words.bounded || !includes(range, words.bounds)) {
    words.bounded = false;
    words.within(bounds_of(words));
  }
  return includes(range, words.bounds) ? Result(words) : std::nullopt;
}

Result calculate(Operation operation, const Vector& a, const Vector& b, Arena& arena) {
  auto* results = arena.array<int64_t>(a.size);
  const Bounds left = bounds_of(a);
  const Bounds right = bounds_of(b);
  if (const auto bounds = result_bounds(operation, left, right)) {
    constexpr Bounds kNarrow{INT32_MIN, INT32_MAX};
    if (operation == Operation::kMultiply && includes(kNarrow, left) && includes(kNarrow, right)) {
      simd::multiply_narrow(a.words, b.words, a.size, results);
    } else {
      simd::calculate(operation, a.words, b.words, a.size, results);
    }
    return Vector::of_words(results, a.size).within(*bounds);
  }
  for (uint32_t row = 0; row < a.size; ++row) {
    if (overflows(operation, a.words[row], b.words[row], &results[row]) && !a.is_null(row) && !b.is_null(row)) {
      return std::nullopt;
    }
  }
  return Vector::of_words(results, a.size);
}

bool is_integer_division(Oid function) {
  const auto kernel = find_integer_kernel(function);
  return kernel && (kernel->run == divide<false> || kernel->run == divide<true>);
}

std::optional<Kernel> find_integer_kernel(Oid function) {
  // clang-format off
  switch (function) {
    case F_INT2PL: case F_INT4PL: case F_INT8PL: case F_INT24PL: case F_INT28PL: case F_INT42PL: case F_INT48PL:
    case F_INT82PL: case F_INT84PL:
      return Kernel{arithmetic<Operation::kAdd>};
    case F_INT2MI: case F_INT4MI: case F_INT8MI: case F_INT24MI: case F_INT28MI: case F_INT42MI: case F_INT48MI:
    case F_INT82MI: case F_INT84MI:
      return Kernel{arithmetic<Operation::kSubtract>};
    case F_INT2MUL: case F_INT4MUL: case F_INT8MUL: case F_INT24MUL: case F_INT28MUL: case F_INT42MUL: case F_INT48MUL:
    case F_INT82MUL: case F_INT84MUL:
      return Kernel{arithmetic<Operation::kMultiply>};
    case F_INT2DIV: case F_INT4DIV: case F_INT8DIV: case F_INT24DIV: case F_INT28DIV: case F_INT42DIV: case F_INT48DIV:
    case F_INT82DIV: case F_INT84DIV:
      return Kernel{divide<false>};
    case F_INT2MOD: case F_INT4MOD: case F_INT8MOD: case F_MOD_INT2_INT2: case F_MOD_INT4_INT4: case F_MOD_INT8_INT8:
      return Kernel{divide<true>};
    case F_INT2UM: case F_INT4UM: case F_INT8UM:
      return Kernel{change_sign<false>};
    case F_INT2ABS: case F_INT4ABS: case F_INT8ABS: case F_ABS_INT2: case F_ABS_INT4: case F_ABS_INT8:
      return Kernel{change_sign<true>};
    case F_INT2AND: case F_INT4AND: case F_INT8AND:
      return Kernel{bitwise<std::bit_and<>>, false};
    case F_INT2OR: case F_INT4OR: case F_INT8OR:
      return Kernel{bitwise<std::bit_or<>>, false};
    case F_INT2XOR: case F_INT4XOR: case F_INT8XOR:
      return Kernel{bitwise<std::bit_xor<>>, false};
    case F_INT4_INT2: case F_INT8_INT2: case F_INT8_INT4: case F_INT4_BOOL:
      return Kernel{unchanged, false};
    case F_INT2_INT4: case F_INT2_INT8: case F_INT4_INT8:
      return Kernel{narrow};
    default:
      return std::nullopt;
  }
  // clang-format on
}

}  // namespace colonnade::exec
