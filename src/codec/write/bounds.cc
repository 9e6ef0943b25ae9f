#include "codec/write/bounds.h"

#include <algorithm>
#include <bit>
#include <limits>

namespace colonnade::codec {
namespace {

struct PrefixRange {
  uint64_t min = UINT64_MAX;
  uint64_t max = 0;

  void add(uint64_t prefix) {
    min = std::min(min, prefix);
    max = std::max(max, prefix);
  }
  kernels::Range stored() const { return {static_cast<int64_t>(min), static_cast<int64_t>(max)}; }
};

// `infinity` is the word of that float, and `magnitude` masks all bits but the sign's.
kernels::Range float_bounds(std::span<const int64_t> words, int64_t infinity, int64_t magnitude) {
  // The words of floats with no sign order as the floats do, NaN included.
  kernels::Range bounds = kernels::range_of(words.data(), words.size());
  if (bounds.min >= 0) return bounds;

  const auto rank = [=](int64_t word) {
    const int64_t size = word & magnitude;
    return word < 0 && size <= infinity ? ~size : size;
  };
  kernels::Range ranks{INT64_MAX, INT64_MIN};
  for (const int64_t word : words) {
    const int64_t ranked = rank(word);
    if (ranked < ranks.min) {
      ranks.min = ranked;
      bounds.min = word;
    }
    if (ranked > ranks.max) {
      ranks.max = ranked;
      bounds.max = word;
    }
  }
  return bounds;
}

}  // namespace

kernels::Range word_bounds(ValueKind kind, std::span<const int64_t> words) {
  switch (kind) {
    case ValueKind::kFloat32:
      return float_bounds(words, std::bit_cast<int32_t>(std::numeric_limits<float>::infinity()), INT32_MAX);
    case ValueKind::kFloat64:
      return float_bounds(words, std::bit_cast<int64_t>(std::numeric_limits<double>::infinity()), INT64_MAX);
    default: return kernels::range_of(words.data(), words.size());
  }
}

kernels::Range string_bounds(const VectorValues& values) {
  PrefixRange range;
  for (uint32_t row = 0; row < values.rows(); ++row) {
    if (!values.nulls().test(row)) range.add(byte_prefix(values.strings()[row]));
  }
  return range.stored();
}

kernels::Range coded_bounds(const VectorValues& values, std::span<const int64_t> keys) {
  const std::span<const int64_t> codes = values.words();
  if (is_word(values.kind())) {
    std::array<int64_t, kVectorRows> words;
    std::ranges::transform(codes, words.begin(), [&](int64_t code) { return keys[code]; });
    return word_bounds(values.kind(), {words.data(), codes.size()});
  }
  PrefixRange range;
  for (const int64_t code : codes) range.add(keys[code]);
  return range.stored();
}

}  // namespace colonnade::codec
