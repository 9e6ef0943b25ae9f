// Arithmetic on scaled numerics, with the display scales that PostgreSQL gives.
#include <cfloat>
#include <charconv>
#include <cmath>
#include <cstdlib>

#include "codec/numeric.h"
#include "exec/kernels/integers.h"
#include "exec/kernels/numeric_division.h"
#include "exec/kernels/wide_numerics.h"
#include "vector/scaled.h"

extern "C" {
#include "utils/fmgroids.h"
}

namespace colonnade::exec {
namespace {

using simd::Operation;

enum class Rounding : uint8_t { kNearest, kTowardZero, kDown, kUp };

Vector at_scale(Vector words, int scale, const uint8_t* display_scales = nullptr) {
  words.form = Form::kScaled;
  words.scale = scale;
  words.display_scales = display_scales;
  return words;
}

template <class Combine>
const uint8_t* combine_display_scales(const Call& call, Combine combine) {
  if (call[0].display_scales == nullptr && call[1].display_scales == nullptr) return nullptr;
  auto* scales = call.arena.array<uint8_t>(call.size);
  for (uint32_t row = 0; row < call.size; ++row)
    scales[row] = combine(call[0].display_scale(row), call[1].display_scale(row));
  return scales;
}

template <Operation kOperation>
Result add(const Call& call) {
  Vector a = call[0];
  Vector b = call[1];
  const Result words = align_scales(a, b, call.arena) ? calculate(kOperation, a, b, call.arena) : std::nullopt;
  if (!words) return calculate_wide(kOperation, call);
  return at_scale(*words, a.scale, combine_display_scales(call, [](uint8_t x, uint8_t y) { return std::max(x, y); }));
}

Result multiply(const Call& call) {
  const int scale = call[0].scale + call[1].scale;
  const bool has_words = call[0].has_words() && call[1].has_words() && scale <= kMaxScale;
  const Result words = has_words ? calculate(Operation::kMultiply, call[0], call[1], call.arena) : std::nullopt;
  if (!words) return calculate_wide(Operation::kMultiply, call);
  return at_scale(*words, scale, combine_display_scales(call, std::plus<>()));
}

Result quotient(const Call& call) { return divide_numerics(call[0], call[1], call.nulls, call.arena); }

template <bool kAbsolute>
Result change_sign(const Call& call) {
  if (call[0].form != Form::kScaled || bounds_of(call[0]).min == INT64_MIN) return change_wide_sign(call, kAbsolute);
  const auto change = [words = call[0].words](uint32_t row) { return kAbsolute ? std::abs(words[row]) : -words[row]; };
  return at_scale(generate(call, change), call[0].scale, call[0].display_scales);
}

template <class Word>
Word divide(Word word, Word divisor, Rounding rounding) {
  const Word quotient = word / divisor;
  const Word rest = word - quotient * divisor;
  switch (rounding) {
    case Rounding::kNearest: return quotient + (2 * rest >= divisor ? 1 : 0) - (-2 * rest >= divisor ? 1 : 0);
    case Rounding::kDown: return quotient - (rest < 0 ? 1 : 0);
    case Rounding::kUp: return quotient + (rest > 0 ? 1 : 0);
    default: return quotient;
  }
}

// For numerics that are not scaled words, and whose digits are to be fewer.
Result wide_to_scale(const Call& call, int scale, Rounding rounding) {
  constexpr int kMaxShift = 37;  // Twice the rest must fit.
  const auto wide = widened(call[0], call.arena);
  if (!wide) return std::nullopt;
  auto* words = call.arena.filled<int64_t>(call.size, 0);
  for (uint32_t row = 0; row < call.size; ++row) {
    if (call.is_null(row)) continue;
    const int shift = wide->display_scale(row) - scale;
    if (shift < 0 || shift > kMaxShift) return std::nullopt;
    const __int128 word = divide(wide->wide_words()[row], kWidePowersOfTen[shift], rounding);
    words[row] = static_cast<int64_t>(word);
    if (words[row] != word) return std::nullopt;
  }
  return at_scale(Vector::of_words(words, call.size), scale);
}

// The first argument with exactly `scale` digits after the point.
Result to_scale(const Call& call, int64_t scale, Rounding rounding) {
  if (scale < 0 || scale > kMaxScale) return std::nullopt;
  if (call[0].form != Form::kScaled) return wide_to_scale(call, static_cast<int>(scale), rounding);
  if (scale >= call[0].scale) {
    const Result wider = rescale(call[0], static_cast<int>(scale), call.arena);
    return wider ? Result(at_scale(*wider, static_cast<int>(scale))) : std::nullopt;
  }
  const int64_t divisor = kPowersOfTen[call[0].scale - scale];
  const auto round = [=, words = call[0].words](uint32_t row) { return divide(words[row], divisor, rounding); };
  return at_scale(generate(call, round), static_cast<int>(scale));
}

template <Rounding kRounding>
Result round(const Call& call) {
  if (call.args.size() == 1) return to_scale(call, 0, kRounding);
  return call[1].constant ? to_scale(call, call[1].words[0], kRounding) : std::nullopt;
}

// A cast to numeric(precision, scale).
Result apply_typmod(const Call& call) {
  const int64_t typmod = call[1].words[0] - VARHDRSZ;
  if (!call[1].constant || typmod < 0) return std::nullopt;
  const Result rounded = to_scale(call, typmod & 0x7ff, Rounding::kNearest);
  const int64_t precision = typmod >> 16;
  if (!rounded || precision > kMaxScale) return rounded;
  return confined(*rounded, {1 - kPowersOfTen[precision], kPowersOfTen[precision] - 1});
}

Result from_integer(const Call& call) { return at_scale(call[0], 0); }

Result to_integer(const Call& call) {
  Result rounded = to_scale(call, 0, Rounding::kNearest);
  if (!rounded) return std::nullopt;
  rounded->form = Form::kWords;
  return confined(*rounded, range_of(call.result_type));
}

// The quotient of two exact doubles is the correctly rounded value, which is also what parsing the digits gives.
Result to_double(const Call& call) {
  constexpr int64_t kExact = int64_t{1} << 53;
  if (call[0].form != Form::kScaled || !confined(call[0], {-kExact, kExact})) return std::nullopt;
  const auto divisor = static_cast<double>(kPowersOfTen[call[0].scale]);
  return generate(call, [=, words = call[0].words](uint32_t row) { return static_cast<double>(words[row]) / divisor; });
}

// A finite value, rounded to so many significant digits.
codec::Scaled<int64_t> to_digits(double value, int digits) {
  // A decimal this short that gives the double back is what printing would give, and most stored doubles have one.
  constexpr int kUsualScale = 6;
  const double shifted = std::rint(value * kPowersOfTen[kUsualScale]);
  if (digits == DBL_DIG && std::fabs(shifted) < kPowersOfTen[DBL_DIG] && shifted / kPowersOfTen[kUsualScale] == value) {
    return {static_cast<int64_t>(shifted), kUsualScale};
  }
  std::array<char, 32> text{};
  const char* end =
      std::to_chars(text.begin(), text.end(), std::fabs(value), std::chars_format::scientific, digits - 1).ptr;
  text[1] = text[0];  // Over the point.
  int64_t magnitude = 0;
  int exponent = 0;
  const char* mark = std::from_chars(text.data() + 1, end, magnitude).ptr;
  std::from_chars(mark + (mark[1] == '+' ? 2 : 1), end, exponent);
  return {value < 0 ? -magnitude : magnitude, digits - 1 - exponent};
}

template <int kDigits>
Result from_float(const Call& call) {
  auto* words = call.arena.array<int64_t>(call.size);
  auto* scales = call.arena.array<uint8_t>(call.size);
  for (uint32_t row = 0; row < call.size; ++row) {
    const double value = call.is_null(row) ? 0 : call[0].reals()[row];
    if (!std::isfinite(value)) return std::nullopt;
    auto [word, scale] = to_digits(value, kDigits);
    for (; scale > 0 && word % 10 == 0; --scale) word /= 10;
    if (scale > kMaxScale || scale < kDigits - kMaxScale) return std::nullopt;
    words[row] = word * kPowersOfTen[std::max(-scale, 0)];
    scales[row] = std::max(scale, 0);
  }
  return from_mixed_scales(words, scales, call.nulls, call.size, call.arena);
}

}  // namespace

std::optional<Kernel> find_numeric_kernel(Oid function) {
  // clang-format off
  switch (function) {
    case F_NUMERIC_ADD: return Kernel{.run = add<Operation::kAdd>, .takes_wide = true};
    case F_NUMERIC_SUB: return Kernel{.run = add<Operation::kSubtract>, .takes_wide = true};
    case F_NUMERIC_MUL: return Kernel{.run = multiply, .takes_wide = true};
    case F_NUMERIC_DIV: return Kernel{.run = quotient, .costly = true, .takes_wide = true};
    case F_NUMERIC_UMINUS: return Kernel{.run = change_sign<false>, .can_fail = false, .takes_wide = true};
    case F_NUMERIC_ABS: case F_ABS_NUMERIC: return Kernel{.run = change_sign<true>, .can_fail = false, .takes_wide = true};
    case F_ROUND_NUMERIC_INT4: return Kernel{.run = round<Rounding::kNearest>, .takes_wide = true};
    case F_TRUNC_NUMERIC_INT4: return Kernel{.run = round<Rounding::kTowardZero>, .takes_wide = true};
    case F_FLOOR_NUMERIC: return Kernel{.run = round<Rounding::kDown>, .takes_wide = true};
    case F_CEIL_NUMERIC: case F_CEILING_NUMERIC: return Kernel{.run = round<Rounding::kUp>, .takes_wide = true};
    case F_NUMERIC_NUMERIC_INT4: return Kernel{.run = apply_typmod, .takes_wide = true};
    case F_NUMERIC_INT2: case F_NUMERIC_INT4: case F_NUMERIC_INT8: return Kernel{from_integer, false};
    case F_INT2_NUMERIC: case F_INT4_NUMERIC: case F_INT8_NUMERIC: return Kernel{to_integer};
    case F_NUMERIC_FLOAT4: return Kernel{from_float<FLT_DIG>, false, true};
    case F_NUMERIC_FLOAT8: return Kernel{from_float<DBL_DIG>, false, true};
    case F_FLOAT8_NUMERIC: return Kernel{to_double};
    default: return std::nullopt;
  }
  // clang-format on
}

}  // namespace colonnade::exec
