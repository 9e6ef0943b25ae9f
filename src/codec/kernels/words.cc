// Turns decoded offsets into words, and tests words.
#include <algorithm>
#include <array>
#include <bit>

#include "codec/integer/bits.h"
#include "codec/kernels.h"
#include "codec/kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "codec/kernels/words.cc"
#include <hwy/foreach_target.h>
// foreach_target.h comes first.
#include "codec/kernels/lanes.h"

HWY_BEFORE_NAMESPACE();
namespace colonnade::codec::kernels::HWY_NAMESPACE {
namespace {

// `next_rise` gives what to add to each SIMD vector in turn.
template <class NextRise>
bool add_rises(int64_t* words, uint32_t count, Range range, NextRise next_rise) {
  const OutsideOf outside_of(range);
  auto outside = hn::MaskFalse(kWords);
  const auto add = [&](size_t i) {
    const auto sums = hn::LoadU(kWords, words + i) + next_rise();
    hn::StoreU(sums, kWords, words + i);
    return outside_of(sums);
  };
  size_t i = 0;
  for (; i + kWordLanes <= count; i += kWordLanes) outside = hn::Or(outside, add(i));
  if (i < count) outside = hn::Or(outside, hn::And(add(i), hn::FirstN(kWords, count - i)));
  return hn::AllFalse(kWords, outside);
}

bool add_trend(int64_t* words, uint32_t count, int32_t slope, uint64_t factor, Range range) {
  const bool whole = slope % (1 << kSlopeShift) == 0;
  const auto step = hn::Set(kWords, whole ? static_cast<int64_t>(factor * trend(slope, 1)) : slope);
  const auto advance = step * hn::Set(kWords, kWordLanes);
  auto line = hn::Iota(kWords, 0) * step - advance;
  if (whole) return add_rises(words, count, range, [&] { return line += advance; });
  if (factor == 1) return add_rises(words, count, range, [&] { return hn::ShiftRight<kSlopeShift>(line += advance); });
  const auto factors = hn::Set(kWords, static_cast<int64_t>(factor));
  return add_rises(words, count, range, [&] { return hn::ShiftRight<kSlopeShift>(line += advance) * factors; });
}

// In whole groups, sets the rows for which `test` fails. It takes the first row of a SIMD vector.
template <class Test>
void mark_failing(size_t first, size_t end, RowMask& out, Test test) {
  auto* bytes = reinterpret_cast<uint8_t*>(out.words.data());
  for (; first < end; first += kGroup) {
    uint64_t bits = 0;
    for (size_t lane = 0; lane < kGroup; lane += kWordLanes)
      bits |= hn::BitsFromMask(kWords, test(first + lane)) << lane;
    bytes[first / kGroup] = ~bits;
  }
}

void select_words(const int64_t* words, uint32_t count, int64_t low, int64_t high, RowMask& out) {
  const OutsideOf outside_of({low, high});
  mark_failing(0, count, out, [=](size_t row) { return outside_of(hn::LoadU(kWords, words + row)); });
}

void mark_runs(const int64_t* words, uint32_t count, RowMask& out) {
  mark_failing(kGroup, count, out,
               [=](size_t row) { return hn::LoadU(kWords, words + row) == hn::LoadU(kWords, words + row - 1); });
  out.words[0] = (out.words[0] & ~low_bits(kGroup)) | 1;
  for (uint32_t row = 1; row < std::min(count, kGroup); ++row)
    out.words[0] |= uint64_t{words[row] != words[row - 1]} << row;
}

Range range_of(const int64_t* words, uint32_t count) {
  // Several of each, so that none waits for another's comparison.
  constexpr size_t kChains = 4;
  std::array<WordVector, kChains> least;
  least.fill(hn::Set(kWords, words[0]));
  std::array<WordVector, kChains> greatest = least;
  size_t i = 0;
  while (i + kChains * kWordLanes <= count) {
    for (size_t chain = 0; chain < kChains; ++chain, i += kWordLanes) {
      least[chain] = hn::Min(least[chain], hn::LoadU(kWords, words + i));
      greatest[chain] = hn::Max(greatest[chain], hn::LoadU(kWords, words + i));
    }
  }
  Range range{words[0], words[0]};
  for (size_t chain = 0; chain < kChains; ++chain) {
    range.min = std::min(range.min, hn::ReduceMin(kWords, least[chain]));
    range.max = std::max(range.max, hn::ReduceMax(kWords, greatest[chain]));
  }
  for (; i < count; ++i) range = {std::min(range.min, words[i]), std::max(range.max, words[i])};
  return range;
}

}  // namespace
}  // namespace colonnade::codec::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace colonnade::codec::kernels {

HWY_EXPORT(add_trend);
bool add_trend(int64_t* words, uint32_t count, int32_t slope, uint64_t factor, Range range) {
  return HWY_DYNAMIC_DISPATCH(add_trend)(words, count, slope, factor, range);
}

HWY_EXPORT(select_words);
void select_words(const int64_t* words, uint32_t count, int64_t low, int64_t high, RowMask& out) {
  HWY_DYNAMIC_DISPATCH(select_words)(words, count, low, high, out);
}

HWY_EXPORT(mark_runs);
void mark_runs(const int64_t* words, uint32_t count, RowMask& out) {
  HWY_DYNAMIC_DISPATCH(mark_runs)(words, count, out);
}

HWY_EXPORT(range_of);
Range range_of(const int64_t* words, uint32_t count) { return HWY_DYNAMIC_DISPATCH(range_of)(words, count); }

}  // namespace colonnade::codec::kernels
#endif
