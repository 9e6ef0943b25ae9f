// A few rows suggest the step. Then all are divided by it, and the first that leaves a remainder makes it finer.
#include "exec/spill/common_step.h"

#include <numeric>

namespace colonnade::exec {
namespace {

constexpr uint32_t kLeastRows = 32;
constexpr uint32_t kSampledRows = 8;

// Divides without dividing: an odd number has an inverse modulo 2^64. A remainder gives a result above `UINT64_MAX /
// divisor`.
class ExactDivisor {
 public:
  explicit ExactDivisor(uint64_t divisor) : twos_(std::countr_zero(divisor)), inverse_(divisor >> twos_) {
    const uint64_t odd = inverse_;
    for (int right_bits = 3; right_bits < 64; right_bits *= 2) inverse_ *= 2 - odd * inverse_;
  }

  uint64_t quotient(uint64_t value) const { return std::rotr(value * inverse_, twos_); }

 private:
  int twos_;
  uint64_t inverse_;
};

}  // namespace

std::optional<Steps> in_common_steps(const Vector& words, Bounds bounds, Arena& arena) {
  const auto offset_at = [&](uint32_t row) { return static_cast<uint64_t>(words.words[row] - bounds.min); };
  const auto span = static_cast<uint64_t>(bounds.max - bounds.min);
  if (words.size < kLeastRows || span <= UINT8_MAX) return std::nullopt;
  uint32_t anchor = 0;
  while (anchor < words.size - 1 && words.is_null(anchor)) ++anchor;
  const auto distance_of = [&](uint32_t row) {
    const auto [low, high] = std::minmax({offset_at(anchor), offset_at(row)});
    return words.is_null(row) ? 0 : high - low;
  };

  uint64_t step = 0;
  for (uint32_t i = kSampledRows; i > 0 && step != 1; --i)
    step = std::gcd(step, distance_of(i * (words.size - 1) / kSampledRows));
  while (step > 1 && bytes_to_hold(span / step) < bytes_to_hold(span)) {
    // The bounds need not be among the words.
    const int64_t first = bounds.min + static_cast<int64_t>(offset_at(anchor) % step);
    const uint64_t most = static_cast<uint64_t>(bounds.max - first) / step;
    const ExactDivisor divisor(step);
    auto* __restrict counts = arena.array<int64_t>(words.size);
    uint32_t row = 0;
    for (; row < words.size; ++row) {
      const uint64_t count = words.is_null(row) ? 0 : divisor.quotient(words.words[row] - first);
      if (count > most) break;
      counts[row] = static_cast<int64_t>(count);
    }
    if (row == words.size)
      return Steps{first, step, Vector::of_words(counts, words.size).within({0, static_cast<int64_t>(most)})};
    step = std::gcd(step, distance_of(row));
  }
  return std::nullopt;
}

}  // namespace colonnade::exec
