// Finds a stream's base, factor and slope, and chooses its layout.
#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "codec/hash.h"
#include "codec/integer/stream.h"

namespace colonnade::codec {
namespace {

using Words = std::array<uint64_t, kVectorRows>;

// What a second pass over the decoded integers is worth, in bytes for a whole vector.
constexpr uint32_t kSlopeHandicap = 160;
// Whether a slope is worth trying is judged from this many rows.
constexpr uint32_t kProbes = 16;

kernels::Summary summarize(std::span<const uint64_t> values) {
  return kernels::summarize(reinterpret_cast<const int64_t*>(values.data()), values.size());
}

// Subtracts the least value from all. `out` may be `values`.
Offsets to_offsets(std::span<const uint64_t> values, const kernels::Summary& summary, Words& out) {
  const auto least = static_cast<uint64_t>(summary.values.min);
  for (size_t i = 0; i < values.size(); ++i) out[i] = values[i] - least;
  return {{out.data(), values.size()}, summary.values.max - least, summary.deltas, summary.runs};
}

// Divides multiples of a number with one multiplication, by its inverse modulo 2^64.
class ExactDivider {
 public:
  explicit ExactDivider(uint64_t divisor) : shift_(std::countr_zero(divisor)), greatest_(UINT64_MAX / divisor) {
    const uint64_t odd = divisor >> shift_;
    inverse_ = odd;  // Right in three bits, and each of Newton's steps doubles that.
    for (int step = 0; step < 5; ++step) inverse_ *= 2 - odd * inverse_;
  }

  uint64_t quotient(uint64_t multiple) const { return std::rotr(multiple * inverse_, shift_); }
  bool divides(uint64_t value) const { return quotient(value) <= greatest_; }

 private:
  int shift_;
  uint64_t greatest_;
  uint64_t inverse_;
};

uint64_t common_factor(const Offsets& offsets) {
  uint64_t factor = offsets.greatest;
  if (factor <= 1) return 1;
  ExactDivider divider(factor);
  for (const uint64_t value : offsets.values) {
    if (divider.divides(value)) [[likely]]
      continue;
    factor = std::gcd(factor, value);
    if (factor == 1) break;
    divider = ExactDivider(factor);
  }
  return factor;
}

// The step that most probed rows take from the row before, as in a counter that is sometimes reset.
std::optional<int64_t> usual_step(std::span<const uint64_t> values) {
  std::array<int64_t, kProbes> steps;
  for (size_t probe = 0; probe < kProbes; ++probe) {
    const size_t row = 1 + scattered(probe, values.size() - 1);
    steps[probe] = static_cast<int64_t>(values[row] - values[row - 1]);
  }
  for (const int64_t step : {steps[0], steps[kProbes / 2], steps[kProbes - 1]}) {
    if (step != 0 && std::ranges::count(steps, step) > kProbes * 3 / 4) return step;
  }
  return std::nullopt;
}

// The slope from the first row to the last, if the probed rows lie near that line.
std::optional<double> overall_slope(const Offsets& offsets) {
  const std::span<const uint64_t> values = offsets.values;
  const auto rise = [&](size_t row) { return static_cast<double>(static_cast<int64_t>(values[row] - values[0])); };
  const double slope = rise(values.size() - 1) / static_cast<double>(values.size() - 1);
  for (size_t probe = 1; probe < kProbes; ++probe) {
    const size_t row = probe * values.size() / kProbes;
    if (std::abs(rise(row) - slope * double(row)) > double(offsets.greatest) / 4) return std::nullopt;
  }
  return slope;
}

// Zero if no slope is worth trying.
int32_t promising_slope(const Offsets& offsets) {
  if (offsets.greatest == 0 || offsets.values.size() < kProbes) return 0;
  const std::optional<int64_t> step = usual_step(offsets.values);
  const double slope = step ? static_cast<double>(*step) : overall_slope(offsets).value_or(0);
  const double scaled = std::round(slope * (1 << kernels::kSlopeShift));
  return std::abs(scaled) <= INT32_MAX ? static_cast<int32_t>(scaled) : 0;
}

struct Choice {
  const Layout* layout = nullptr;
  size_t cost = SIZE_MAX;
};

Choice choose_layout(const Offsets& offsets, const EncodeOptions& options, Reads reads) {
  Choice best;
  for (const Layout* layout : kLayouts) {
    const Layout::Traits& traits = layout->traits();
    if (options.forced_layout == traits.id && layout->estimate(offsets)) return {layout, 0};
    if (traits.slow_to_encode && options.effort == Effort::kFast) continue;
    if (traits.slow_to_get && reads == Reads::kSeveral) continue;
    const size_t handicap = traits.handicap * offsets.values.size() / kVectorRows;
    if (handicap >= best.cost) continue;
    const std::optional<size_t> bytes = layout->estimate(offsets);
    if (!bytes) continue;
    const size_t cost = *bytes + handicap + (traits.handicap != 0 ? *bytes / 8 : 0);
    if (cost < best.cost) best = {layout, cost};
  }
  return best;
}

}  // namespace

StreamHeader encode_integers(std::span<const int64_t> integers, const EncodeOptions& options, Buffer& out,
                             Reads reads) {
  const std::span values(reinterpret_cast<const uint64_t*>(integers.data()), integers.size());
  const size_t rows = values.size();
  const kernels::Summary summary = summarize(values);
  Words level;
  Offsets offsets = to_offsets(values, summary, level);
  StreamHeader header{.base = static_cast<uint64_t>(summary.values.min), .factor = common_factor(offsets)};
  if (header.factor != 1) {
    const ExactDivider divider(header.factor);
    for (size_t i = 0; i < rows; ++i) level[i] = divider.quotient(level[i]);
    offsets.greatest = divider.quotient(offsets.greatest);
    offsets.deltas = summarize(offsets.values).deltas;
  }
  Choice choice = choose_layout(offsets, options, reads);

  Words sloped;
  const size_t slope_handicap = kSlopeHandicap * rows / kVectorRows;
  if (const int32_t slope = choice.cost > slope_handicap ? promising_slope(offsets) : 0; slope != 0) {
    for (size_t i = 0; i < rows; ++i) sloped[i] = level[i] - kernels::trend(slope, i);
    const kernels::Summary rest = summarize({sloped.data(), rows});
    const Offsets sloped_offsets = to_offsets({sloped.data(), rows}, rest, sloped);
    const Choice sloped_choice = choose_layout(sloped_offsets, options, reads);
    if (sloped_choice.cost + slope_handicap < choice.cost) {
      choice = sloped_choice;
      offsets = sloped_offsets;
      header.slope = slope;
      header.base += header.factor * rest.values.min;
    }
  }

  const size_t start = out.size();
  header.layout = choice.layout->traits().id;
  header.width = choice.layout->encode(offsets, out);
  header.bytes = out.size() - start;
  return header;
}

}  // namespace colonnade::codec
