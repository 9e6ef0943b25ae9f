#include "exec/kernels/wide_numerics.h"

#include "codec/numeric.h"
#include "vector/scaled.h"

namespace colonnade::exec {
namespace {

using Wide = codec::Scaled<codec::Int128>;

std::optional<Wide> value_at(const Call& call, size_t argument, uint32_t row) {
  const Vector& numerics = call[argument];
  if (call.is_null(row)) return Wide{};
  if (numerics.has_words()) return Wide{displayed_word(numerics, row), numerics.display_scale(row)};
  return codec::numeric_to_int128(numerics.bytes[row]);
}

// False if one doesn't fit.
bool align(Wide& a, Wide& b) {
  Wide& coarser = a.scale < b.scale ? a : b;
  const size_t shift = std::abs(a.scale - b.scale);
  coarser.scale = std::max(a.scale, b.scale);
  return shift < kWidePowersOfTen.size() &&
         !__builtin_mul_overflow(coarser.unscaled, kWidePowersOfTen[shift], &coarser.unscaled);
}

// Leaves the result in `a`. False if it doesn't fit.
bool calculate(simd::Operation operation, Wide& a, Wide& b) {
  switch (operation) {
    case simd::Operation::kAdd: return align(a, b) && !__builtin_add_overflow(a.unscaled, b.unscaled, &a.unscaled);
    case simd::Operation::kSubtract: return align(a, b) && !__builtin_sub_overflow(a.unscaled, b.unscaled, &a.unscaled);
    default:
      a.scale += b.scale;
      return a.scale <= codec::kMaxDisplayScale && !__builtin_mul_overflow(a.unscaled, b.unscaled, &a.unscaled);
  }
}

}  // namespace

Result compare_wide(Sign sign, const Call& call) {
  auto* results = call.arena.array<int64_t>(call.size);
  for (uint32_t row = 0; row < call.size; ++row) {
    auto a = value_at(call, 0, row);
    auto b = value_at(call, 1, row);
    if (!a || !b || !align(*a, *b)) return std::nullopt;
    results[row] =
        holds(sign, static_cast<int>(a->unscaled > b->unscaled) - static_cast<int>(a->unscaled < b->unscaled)) ? 1 : 0;
  }
  return Vector::of_booleans(results, call.size);
}

Result calculate_wide(simd::Operation operation, const Call& call) {
  auto* results = call.arena.array<std::string_view>(call.size);
  for (uint32_t row = 0; row < call.size; ++row) {
    auto a = value_at(call, 0, row);
    auto b = value_at(call, 1, row);
    if (!a || !b || !calculate(operation, *a, *b)) return std::nullopt;
    results[row] = numeric_bytes(a->unscaled, a->scale, call.arena);
  }
  return scaled_if_possible({.size = call.size, .form = Form::kBytes, .bytes = results, .nulls = call.nulls},
                            call.arena);
}

}  // namespace colonnade::exec
