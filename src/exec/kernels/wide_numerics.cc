#include "exec/kernels/wide_numerics.h"

#include "codec/numeric.h"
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
// is the greater. False as soon as a step is.
template <class Step>
bool for_each_pair(const Call& call, const Vector& a, const Vector& b, Step step) {
  for (uint32_t row = 0; row < call.size; ++row) {
    if (call.is_null(row)) continue;
    if (!step(row, a.wide_words()[row], b.wide_words()[row], a.display_scale(row) - b.display_scale(row))) return false;
  }
  return true;
}

}  // namespace

Result compare_wide(Sign sign, const Call& call) {
  const auto a = widened(call[0], call.arena);
  const auto b = widened(call[1], call.arena);
  auto* results = call.arena.filled<int64_t>(call.size, 0);
  const std::array outcomes{holds(sign, -1), holds(sign, 0), holds(sign, 1)};
  const auto compare = [&](uint32_t row, Int128 x, Int128 y, int excess) {
    const bool fits = align(x, y, excess);
    results[row] = outcomes[static_cast<int>(x > y) + static_cast<int>(x >= y)] ? 1 : 0;
    return fits;
  };
  return a && b && for_each_pair(call, *a, *b, compare) ? Result(Vector::of_booleans(results, call.size))
                                                        : std::nullopt;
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
