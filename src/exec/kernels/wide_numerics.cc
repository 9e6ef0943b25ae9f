#include "exec/kernels/wide_numerics.h"

#include "codec/numeric.h"
#include "exec/kernels/comparisons.h"
#include "vector/scaled.h"

namespace colonnade::exec {
namespace {

using codec::Int128;

// False if the product doesn't fit.
bool multiply(Int128& a, Int128 b) {
  if (a == static_cast<int64_t>(a) && b == static_cast<int64_t>(b)) [[likely]] {
    a = Int128{static_cast<int64_t>(a)} * static_cast<int64_t>(b);
    return true;
  }
  return !__builtin_mul_overflow(a, b, &a);
}

// Brings two values to the greater of their scales, which differ by `excess`. False if one doesn't fit.
bool align(Int128& a, Int128& b, int excess) {
  const size_t shift = std::abs(excess);
  return shift == 0 || (shift < kWidePowersOfTen.size() && multiply(excess < 0 ? a : b, kWidePowersOfTen[shift]));
}

// Calls `step(row, a, b, excess)` with the words of each row that is not NULL, and by how much the first one's scale
// is the greater. False if a step is.
template <class Step>
bool for_each_pair(const Call& call, const Vector& a, const Vector& b, Step step) {
  const Int128* left = a.wide_words();
  const Int128* right = b.wide_words();
  const uint32_t size = call.size;
  bool fits = true;
  if (call.nulls == nullptr && a.display_scales == nullptr && b.display_scales == nullptr) {
    const int excess = a.scale - b.scale;
    for (uint32_t row = 0; row < size; ++row) fits &= step(row, left[row], right[row], excess);
    return fits;
  }
  for (uint32_t row = 0; row < size; ++row)
    fits &= call.is_null(row) || step(row, left[row], right[row], a.display_scale(row) - b.display_scale(row));
  return fits;
}

// Averages have many digits, and are often compared with a whole column of words.
Result compare_with_constant(Sign sign, const Vector& scaled, Vector constant, Arena& arena) {
  constant.size = 1;
  const auto wide = widened(constant, arena);
  const int excess = wide ? wide->display_scale(0) - scaled.scale : -1;
  if (is_equality(sign) || excess < 0 || static_cast<size_t>(excess) >= kWidePowersOfTen.size()) return std::nullopt;
  const Int128 rest = wide->wide_words()[0] % kWidePowersOfTen[excess];
  const bool rounds_up = sign == Sign::kLess || sign == Sign::kGreaterOrEqual;
  const Int128 limit =
      wide->wide_words()[0] / kWidePowersOfTen[excess] + (rounds_up ? (rest > 0 ? 1 : 0) : (rest < 0 ? -1 : 0));
  const auto word = static_cast<int64_t>(limit);
  if (word != limit) return std::nullopt;
  return compare_words({Domain::kInteger, sign}, scaled, repeat(Vector::of_words(&word, 1), scaled.size, arena), arena);
}

}  // namespace

Result compare_wide(Sign sign, const Call& call) {
  for (const int side : {0, 1}) {
    if (call[side].form != Form::kScaled || !call[1 - side].constant) continue;
    if (const Result result =
            compare_with_constant(side == 0 ? sign : mirrored(sign), call[side], call[1 - side], call.arena))
      return result;
  }
  const auto a = widened(call[0], call.arena);
  const auto b = widened(call[1], call.arena);
  auto* results = call.arena.filled<int64_t>(call.size, 0);
  const int64_t if_less = holds(sign, -1) ? 1 : 0;
  const int64_t if_equal = holds(sign, 0) ? 1 : 0;
  const int64_t if_greater = holds(sign, 1) ? 1 : 0;
  const auto compare = [=](uint32_t row, Int128 x, Int128 y, int excess) {
    const bool fits = align(x, y, excess);
    results[row] = (if_less & static_cast<int64_t>(x < y)) | (if_equal & static_cast<int64_t>(x == y)) |
                   (if_greater & static_cast<int64_t>(y < x));
    return fits;
  };
  return a && b && for_each_pair(call, *a, *b, compare) ? Result(Vector::of_booleans(results, call.size))
                                                        : std::nullopt;
}

Result change_wide_sign(const Call& call, bool is_absolute) {
  const auto wide = widened(call[0], call.arena);
  if (!wide) return std::nullopt;
  auto* results = call.arena.filled<Int128>(call.size, 0);
  bool fits = true;
  for (uint32_t row = 0; row < call.size; ++row) {
    if (call.is_null(row)) continue;
    const Int128 word = results[row] = wide->wide_words()[row];
    if (word < 0 || !is_absolute) fits &= !__builtin_sub_overflow(Int128{0}, word, &results[row]);
  }
  return fits ? Result(wide_vector(results, call.size, wide->scale, wide->display_scales)) : std::nullopt;
}

Result calculate_wide(simd::Operation operation, const Call& call) {
  const auto a = widened(call[0], call.arena);
  const auto b = widened(call[1], call.arena);
  if (!a || !b) return std::nullopt;
  const bool is_product = operation == simd::Operation::kMultiply;
  const auto scale_of = [&](uint32_t row) {
    return is_product ? a->display_scale(row) + b->display_scale(row)
                      : std::max(a->display_scale(row), b->display_scale(row));
  };
  uint8_t* scales = nullptr;
  if (a->display_scales != nullptr || b->display_scales != nullptr) {
    scales = call.arena.array<uint8_t>(call.size);
    for (uint32_t row = 0; row < call.size; ++row) scales[row] = scale_of(row);
  }
  if ((scales == nullptr ? scale_of(0) : *std::max_element(scales, scales + call.size)) > kMaxWideScale)
    return std::nullopt;

  auto* results = call.nulls == nullptr ? call.arena.array<Int128>(call.size) : call.arena.filled<Int128>(call.size, 0);
  const auto product = [=](uint32_t row, Int128 x, Int128 y, int /*excess*/) { return multiply(results[row] = x, y); };
  const auto sum = [=](uint32_t row, Int128 x, Int128 y, int excess) {
    return align(x, y, excess) && !(operation == simd::Operation::kAdd ? __builtin_add_overflow(x, y, &results[row])
                                                                       : __builtin_sub_overflow(x, y, &results[row]));
  };
  const bool fits = is_product ? for_each_pair(call, *a, *b, product) : for_each_pair(call, *a, *b, sum);
  return fits ? Result(wide_vector(results, call.size, scale_of(0), scales)) : std::nullopt;
}

}  // namespace colonnade::exec
