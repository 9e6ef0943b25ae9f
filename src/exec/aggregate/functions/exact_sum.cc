#include <string>
#include <vector>

#include "codec/numeric.h"
#include "codec/word_sum.h"
#include "exec/aggregate/accumulator.h"
#include "exec/aggregate/functions/group_marks.h"
#include "pg/boundary.h"
#include "vector/scaled.h"
#include "vector/simd.h"

extern "C" {
#include "utils/fmgrprotos.h"
#include "varatt.h"
}

namespace colonnade::exec {
namespace {

using codec::Int128;

// Leaves room for as many words as any table has.
constexpr Int128 kLargestTotal = Int128{1} << 125;
// That of most quotients.
constexpr int kMaxSumScale = 24;

Int128 wide_sum(const Vector& values) {
  return codec::sum_above({values.words, values.size}, INT64_MIN) + Int128{INT64_MIN} * values.size;
}

// A group's sum has up to three parts, of which most sums need only the first: a word, the carries out of that word,
// and a numeric for whatever fits neither, such as NaN. The first two have one scale for all groups.
class ExactSum final : public Accumulator {
 public:
  void grow(uint32_t groups) override {
    words_.pad(groups, 0);
    display_.grow(groups);
  }

  void clear() override {
    words_.clear();
    reach_ = 0;
    carries_.clear();
    numerics_ = {};
    numeric_bytes_ = 0;
    display_.clear();
  }

  size_t bytes() const override {
    return words_.bytes() + carries_.bytes() + display_.bytes() + numerics_.size() * sizeof(std::string) +
           numeric_bytes_;
  }

  bool takes_wide() const override { return true; }

  void add(const Vector& values, Groups groups, Arena& arena) override {
    if (values.form == Form::kWide) return add_wide_vector(values, groups, arena);
    if (!values.has_words()) return add_bytes(values, groups, arena);
    raise_scale(values.scale, arena);
    if (values.display_scales == nullptr) {
      display_.mark(groups, values.scale + 1);
    } else {
      for (uint32_t row = 0; row < groups.size; ++row) display_.mark(groups[row], values.display_scales[row] + 1);
    }
    if (const auto aligned = scale_ <= kMaxScale ? rescale(values, scale_, arena) : std::nullopt)
      return add_words(*aligned, groups);
    for (uint32_t row = 0; row < groups.size; ++row) {
      add_wide(groups[row], displayed_word(values, row), values.display_scale(row), arena);
    }
  }

  bool accepts(const Summary& summary) const override { return summary.sum.has_value(); }

  void add_summary(const Summary& summary, Groups groups) override {
    const Int128 sum = summary.sum.value_or(0);
    const Int128 reach = reach_ + (sum < 0 ? -sum : sum);
    Arena arena;
    const bool has_own_scale = summary.scale == scale_;
    raise_scale(summary.scale, arena);
    add_wide(groups[0], sum, summary.scale, arena);
    display_.mark(groups, summary.scale + 1);
    if (has_own_scale) reach_ = reach;
  }

  Vector states(std::span<const uint32_t> groups, Arena& arena) override {
    const auto size = static_cast<uint32_t>(groups.size());
    Vector sums{.size = size, .nulls = display_.unmarked(groups, arena)};
    if (!carries_.empty() || !numerics_.empty() || scale_ > kMaxScale) {
      auto* bytes = arena.array<std::string_view>(size);
      for (uint32_t i = 0; i < size; ++i) bytes[i] = sum_as_bytes(groups[i], arena);
      sums.form = Form::kBytes;
      sums.bytes = bytes;
      return scaled_if_possible(sums, arena);
    }
    sums.form = Form::kScaled;
    sums.scale = scale_;
    sums.words = pick(words_.data(), groups.data(), size, arena);
    if (scale_ > 0 && !display_.all_are(scale_ + 1)) {
      auto* scales = arena.array<uint8_t>(size);
      for (uint32_t i = 0; i < size; ++i) scales[i] = display_scale(groups[i]);
      sums.display_scales = scales;
    }
    return sums;
  }

 private:
  int display_scale(uint32_t group) const { return std::max(display_[group] - 1, 0); }

  Int128 total(uint32_t group) const {
    return (group < carries_.size() ? Int128{carries_[group]} << 64 : 0) + words_[group];
  }

  void set_total(uint32_t group, Int128 total) {
    words_[group] = static_cast<int64_t>(total);
    const auto carries = static_cast<int64_t>((total - words_[group]) >> 64);
    if (carries != 0) carries_.pad(words_.size(), 0);
    if (group < carries_.size()) carries_[group] = carries;
  }

  void add_words(const Vector& values, Groups groups) {
    const Bounds bounds = bounds_of(values);
    const Int128 reach = std::max(-Int128{bounds.min}, Int128{bounds.max}) * values.size;
    reach_ += reach;
    if (groups.single) {
      const Int128 sum = reach <= INT64_MAX ? simd::sum(values.words, values.size) : wide_sum(values);
      return set_total(groups[0], total(groups[0]) + sum);
    }
    int64_t* __restrict sums = words_.data();
    const int64_t* words = values.words;
    if (reach_ <= INT64_MAX) return add_to_groups(words_, groups, [words](uint32_t row) { return words[row]; });
    for (uint32_t row = 0; row < groups.size; ++row) {
      if (__builtin_add_overflow(sums[groups[row]], words[row], &sums[groups[row]])) [[unlikely]] {
        carry(groups[row], words[row]);
      }
    }
  }

  [[gnu::noinline]] void carry(uint32_t group, int64_t added) {
    carries_.pad(words_.size(), 0);
    carries_[group] += added < 0 ? -1 : 1;
  }

  void add_wide_vector(const Vector& values, Groups groups, Arena& arena) {
    const uint8_t* scales = values.display_scales;
    const int scale = scales == nullptr ? values.scale : *std::max_element(scales, scales + values.size);
    if (scale > kMaxSumScale) return add(narrowed(values, arena), groups, arena);
    raise_scale(scale, arena);
    const Int128* words = values.wide_words();
    for (uint32_t row = 0; row < groups.size;) {
      const uint32_t group = groups[row];
      const int own_scale = values.display_scale(row);
      Int128 sum = words[row++];
      for (Int128 more = 0; row < groups.size && groups[row] == group && values.display_scale(row) == own_scale &&
                            !__builtin_add_overflow(sum, words[row], &more);
           ++row)
        sum = more;
      add_wide(group, sum, own_scale, arena);
      display_.mark(group, own_scale + 1);
    }
  }

  void add_bytes(const Vector& values, Groups groups, Arena& arena) {
    for (uint32_t row = 0; row < groups.size; ++row) {
      const auto value = codec::numeric_to_int128(values.bytes[row]);
      const bool fits = value && value->scale <= kMaxSumScale;
      if (fits) {
        raise_scale(value->scale, arena);
        add_wide(groups[row], value->unscaled, value->scale, arena);
      } else {
        add_numeric(groups[row], values.bytes[row], arena);
      }
      display_.mark(groups[row], fits ? value->scale + 1 : 1);
    }
  }

  // For a scale that is not above ours.
  void add_wide(uint32_t group, Int128 value, int scale, Arena& arena) {
    reach_ = INT64_MAX;
    Int128 sum = value;
    if ((scale < scale_ && __builtin_mul_overflow(value, kWidePowersOfTen[scale_ - scale], &sum)) ||
        __builtin_add_overflow(sum, total(group), &sum) || sum > kLargestTotal || sum < -kLargestTotal) {
      add_numeric(group, numeric_bytes(value, scale, arena), arena);
    } else {
      set_total(group, sum);
    }
  }

  void raise_scale(int scale, Arena& arena) {
    if (scale <= scale_) return;
    const int old_scale = std::exchange(scale_, scale);
    for (uint32_t group = 0; group < words_.size(); ++group) {
      if (display_[group] == 0) continue;
      const Int128 displayed = total(group) / kWidePowersOfTen[old_scale - display_scale(group)];
      set_total(group, 0);
      add_wide(group, displayed, display_scale(group), arena);
    }
  }

  void add_numeric(uint32_t group, std::string_view value, Arena& arena) {
    numerics_.resize(words_.size());
    std::string& sum = numerics_[group];
    numeric_bytes_ -= sum.size();
    sum = sum.empty() ? value : plus(sum, value, arena);
    numeric_bytes_ += sum.size();
  }

  std::string_view plus(std::string_view a, std::string_view b, Arena& arena) {
    const std::array operands{a, b};
    const Datum* datums = to_datums(Vector::of_bytes(operands.data(), operands.size()), kNumericType, arena);
    std::string_view sum;
    pg_call([&] {
      scratch_.run([&] {
        const auto* result = DatumGetPointer(DirectFunctionCall2(numeric_add, datums[0], datums[1]));
        sum = arena.copy({VARDATA_ANY(result), VARSIZE_ANY_EXHDR(result)});
      });
    });
    return sum;
  }

  std::string_view sum_as_bytes(uint32_t group, Arena& arena) {
    const int scale = display_scale(group);
    const std::string_view exact = numeric_bytes(total(group) / kWidePowersOfTen[scale_ - scale], scale, arena);
    return group < numerics_.size() && !numerics_[group].empty() ? plus(exact, numerics_[group], arena) : exact;
  }

  int scale_ = 0;
  GrowingArray<int64_t> words_;
  Int128 reach_ = 0;  // No word is further from 0 than this.
  GrowingArray<int64_t> carries_;
  std::vector<std::string> numerics_;
  size_t numeric_bytes_ = 0;
  GroupMarks display_;  // One more than the display scale of the first two parts.
  ScratchContext scratch_;
};

}  // namespace

std::unique_ptr<Accumulator> make_exact_sum(const Accumulator::Setting& /*setting*/) {
  return std::make_unique<ExactSum>();
}

}  // namespace colonnade::exec
