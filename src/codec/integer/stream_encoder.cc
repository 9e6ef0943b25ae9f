// Finds a stream's base, factor and slope, and chooses its layout.
#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "codec/hash.h"
#include "codec/integer/stream.h"
#include "codec/row_masks.h"

namespace colonnade::codec {
namespace {

using Words = std::array<uint64_t, kVectorRows>;

// What a second pass over the decoded integers is worth, in bytes for a whole vector.
constexpr uint32_t kSlopeHandicap = 160;
// Whether a slope is worth trying is judged from this many rows.
constexpr uint32_t kProbes = 16;

int64_t* as_signed(Words& words) { return reinterpret_cast<int64_t*>(words.data()); }

Offsets offsets_in(Words& words, uint32_t rows, uint64_t greatest) {
  Offsets offsets{.values = {words.data(), rows}, .greatest = greatest};
  kernels::mark_runs(as_signed(words), rows, offsets.run_starts);
  trim(offsets.run_starts, rows);
  offsets.runs = count_rows(offsets.run_starts);
  return offsets;
}

// Counters, regular times and the ends of equally long strings lie on a line, and need no layout.
std::optional<StreamHeader> as_line(std::span<const uint64_t> values) {
  const uint64_t step = values.size() > 1 ? values[1] - values[0] : 0;
  if (values.back() - values[0] != step * (values.size() - 1)) return std::nullopt;
  uint64_t differences = 0;
  for (size_t row = 1; row < values.size(); ++row) differences |= (values[row] - values[row - 1]) ^ step;
  if (differences != 0) return std::nullopt;
  if (step == 0) return StreamHeader{.base = values[0]};
  return StreamHeader{.base = values[0], .factor = step, .slope = 1 << kernels::kSlopeShift};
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

// `out` may be `values`.
void subtract(std::span<const uint64_t> values, uint64_t least, Words& out) {
  const size_t whole = values.size() / 8 * 8;
  kernels::unpack(reinterpret_cast<const uint8_t*>(values.data()), 64, whole, {.base = -least}, as_signed(out));
  for (size_t row = whole; row < values.size(); ++row) out[row] = values[row] - least;
}

// Writes (value - least) / factor for the greatest common factor, and returns that. `span` is the greatest difference.
uint64_t take_out_factor(std::span<const uint64_t> values, uint64_t least, uint64_t span, Words& out) {
  for (uint64_t factor = span; factor > 1;) {
    const ExactDivider divider(factor);
    size_t row = 0;
    for (; row < values.size() && divider.divides(values[row] - least); ++row) {
      out[row] = divider.quotient(values[row] - least);
    }
    if (row == values.size()) return factor;
    factor = std::gcd(factor, values[row] - least);
  }
  subtract(values, least, out);
  return 1;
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
    if (options.forced_layout == traits.id && layout->estimate(offsets, SIZE_MAX)) return {layout, 0};
    if (traits.slow_to_encode && options.effort == Effort::kFast) continue;
    if (traits.slow_to_get && reads == Reads::kSeveral) continue;
    const size_t handicap = traits.handicap * offsets.values.size() / kVectorRows;
    if (handicap >= best.cost) continue;
    const size_t room = best.cost - handicap;
    const std::optional<size_t> bytes = layout->estimate(offsets, traits.handicap != 0 ? room - room / 9 : room);
    if (!bytes) continue;
    const size_t cost = *bytes + handicap + (traits.handicap != 0 ? *bytes / 8 : 0);
    if (cost < best.cost) best = {layout, cost};
  }
  return best;
}

}  // namespace

StreamHeader encode_integers(std::span<const int64_t> integers, const EncodeOptions& options, ByteBuffer& out,
                             Reads reads) {
  const std::span values(reinterpret_cast<const uint64_t*>(integers.data()), integers.size());
  if (const auto line = options.forced_layout ? std::nullopt : as_line(values)) return *line;

  const uint32_t rows = values.size();
  const kernels::Range range = kernels::range_of(integers.data(), rows);
  StreamHeader header{.base = static_cast<uint64_t>(range.min)};
  alignas(32) Words level;
  header.factor = take_out_factor(values, header.base, range.max - header.base, level);
  Offsets offsets = offsets_in(level, rows, (range.max - header.base) / header.factor);
  Choice choice = choose_layout(offsets, options, reads);

  alignas(32) Words sloped;
  const size_t slope_handicap = kSlopeHandicap * rows / kVectorRows;
  if (const int32_t slope = choice.cost > slope_handicap ? promising_slope(offsets) : 0; slope != 0) {
    std::copy_n(level.begin(), rows, sloped.begin());
    kernels::add_trend(as_signed(sloped), rows, slope, UINT64_MAX, kernels::kAnyWord);  // With a factor of -1.
    const kernels::Range rest = kernels::range_of(as_signed(sloped), rows);
    subtract({sloped.data(), rows}, rest.min, sloped);
    const Offsets sloped_offsets = offsets_in(sloped, rows, uint64_t(rest.max) - rest.min);
    const Choice sloped_choice = choose_layout(sloped_offsets, options, reads);
    if (sloped_choice.cost + slope_handicap < choice.cost) {
      choice = sloped_choice;
      offsets = sloped_offsets;
      header.slope = slope;
      header.base += header.factor * rest.min;
    }
  }

  const size_t start = out.size();
  header.layout = choice.layout->traits().id;
  header.width = choice.layout->encode(offsets, out);
  header.bytes = out.size() - start;
  return header;
}

}  // namespace colonnade::codec
