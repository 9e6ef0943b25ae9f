#include "codec/kernels.h"

#include <algorithm>
#include <array>
#include <bit>

#include "codec/integer/bits.h"

// AVX2 and the platform's baseline. The kernels work on at most 256 bits, and every target costs build time.
#define HWY_DISABLED_TARGETS (~(HWY_AVX2 | HWY_SSE2 | HWY_NEON_WITHOUT_AES | HWY_NEON | HWY_EMU128 | HWY_SCALAR))
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "codec/kernels.cc"
#include <hwy/foreach_target.h>
// foreach_target.h comes first.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace colonnade::codec::kernels::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::CappedTag<int64_t, 4> kWords;
constexpr hn::RebindToUnsigned<decltype(kWords)> kUnsigned;
constexpr uint32_t kWordLanes = hn::MaxLanes(kWords);

constexpr uint64_t kSignBit = uint64_t{1} << 63;

// Eight packed values take `width` whole bytes, so one shuffle and one shift serve every such group.
constexpr uint32_t kGroup = 8;

using UnsignedVector = hn::Vec<decltype(kUnsigned)>;

// Applies a Frame's base and factor. Most factors are one, and multiplying 64-bit lanes is slow.
template <bool kMultiply>
struct FrameStore {
  UnsignedVector base;
  UnsignedVector factor;

  explicit FrameStore(const Frame& frame)
      : base(hn::Set(kUnsigned, frame.base)), factor(hn::Set(kUnsigned, frame.factor)) {}

  void operator()(UnsignedVector offsets, uint64_t* out) const {
    hn::StoreU(base + (kMultiply ? offsets * factor : offsets), kUnsigned, out);
  }
};

#if HWY_TARGET == HWY_AVX2
// A shuffle stays within 128 bits, so each half is loaded from the byte where its own values start.
hn::Vec256<uint8_t> load_halves(const uint8_t* lower, const uint8_t* upper) {
  const hn::Full128<uint8_t> half;
  return hn::Combine(hn::Full256<uint8_t>(), hn::LoadU(half, upper), hn::LoadU(half, lower));
}

// A value of this width fits a 32-bit lane wherever in a byte it starts.
constexpr uint32_t kMaxNarrowWidth = 25;
constexpr hn::Full256<uint32_t> kNarrow;

class NarrowGroups {
 public:
  explicit NarrowGroups(uint32_t width) : second_half_(width / 2), mask_(hn::Set(kNarrow, low_bits(width))) {
    const auto half_start = hn::IfThenZeroElse(hn::FirstN(kNarrow, 4), hn::Set(kNarrow, 8 * second_half_));
    const auto first_bit = hn::Iota(kNarrow, 0) * hn::Set(kNarrow, width) - half_start;
    shuffle_ = hn::ShiftRight<3>(first_bit) * hn::Set(kNarrow, 0x01010101) + hn::Set(kNarrow, 0x03020100);
    shifts_ = first_bit & hn::Set(kNarrow, 7);
  }

  hn::Vec256<uint32_t> load(const uint8_t* group) const {
    return (hn::TableLookupBytes(load_halves(group, group + second_half_), shuffle_) >> shifts_) & mask_;
  }

 private:
  uint32_t second_half_;
  hn::Vec256<uint32_t> mask_;
  hn::Vec256<uint32_t> shuffle_;
  hn::Vec256<uint32_t> shifts_;
};

template <class Store>
void unpack_narrow(const uint8_t* packed, uint32_t width, uint32_t count, const Frame& frame, uint64_t* out) {
  const NarrowGroups groups(width);
  const Store store(frame);
  const auto ceilings = hn::Set(kNarrow, std::min(frame.ceiling, low_bits(width)));
  for (size_t i = 0; i < count; i += kGroup, packed += width) {
    const auto offsets = hn::Min(groups.load(packed), ceilings);
    store(hn::PromoteLowerTo(kUnsigned, offsets), out + i);
    store(hn::PromoteUpperTo(kUnsigned, offsets), out + i + kWordLanes);
  }
}

// Four values of each group, in 64-bit lanes.
class WideHalfGroups {
 public:
  WideHalfGroups(uint32_t width, uint32_t first)
      : lower_(first * width / 8), upper_((first + 2) * width / 8), mask_(hn::Set(kUnsigned, low_bits(width))) {
    const auto half_start =
        hn::IfThenElse(hn::FirstN(kUnsigned, 2), hn::Set(kUnsigned, 8 * lower_), hn::Set(kUnsigned, 8 * upper_));
    const auto first_bit = hn::Iota(kUnsigned, first) * hn::Set(kUnsigned, width) - half_start;
    shuffle_ =
        hn::ShiftRight<3>(first_bit) * hn::Set(kUnsigned, 0x0101010101010101) + hn::Set(kUnsigned, 0x0706050403020100);
    shifts_ = first_bit & hn::Set(kUnsigned, 7);
  }

  UnsignedVector load(const uint8_t* group) const {
    return (hn::TableLookupBytes(load_halves(group + lower_, group + upper_), shuffle_) >> shifts_) & mask_;
  }

 private:
  uint32_t lower_;
  uint32_t upper_;
  UnsignedVector mask_;
  UnsignedVector shuffle_;
  UnsignedVector shifts_;
};

// Only whole groups, since a part of one may end further than the slack reaches. Returns how many values that was.
template <class Store>
uint32_t unpack_wide(const uint8_t* packed, uint32_t width, uint32_t count, const Frame& frame, uint64_t* out) {
  const WideHalfGroups lower(width, 0);
  const WideHalfGroups upper(width, kWordLanes);
  const Store store(frame);
  const auto ceilings = hn::Set(kUnsigned, frame.ceiling);
  uint32_t i = 0;
  for (; i + kGroup <= count; i += kGroup, packed += width) {
    store(hn::Min(lower.load(packed), ceilings), out + i);
    store(hn::Min(upper.load(packed), ceilings), out + i + kWordLanes);
  }
  return i;
}

void select_narrow(const uint8_t* packed, uint32_t width, uint32_t count, uint32_t low, uint32_t high, uint8_t* out) {
  const NarrowGroups groups(width);
  const auto lows = hn::Set(kNarrow, low);
  const auto highs = hn::Set(kNarrow, high);
  for (size_t i = 0; i < divide_up(count, kGroup); ++i, packed += width) {
    const auto values = groups.load(packed);
    out[i] = hn::BitsFromMask(kNarrow, hn::Min(hn::Max(values, lows), highs) == values);
  }
}
#endif

template <class Store>
void unpack_with(const uint8_t* packed, uint32_t width, uint32_t count, const Frame frame, uint64_t* out) {
  if (width == 64) {
    const Store store(frame);
    for (size_t i = 0; i < count; i += kWordLanes) {
      const auto bytes = hn::LoadU(hn::Repartition<uint8_t, decltype(kWords)>(), packed + 8 * i);
      store(hn::Min(hn::BitCast(kUnsigned, bytes), hn::Set(kUnsigned, frame.ceiling)), out + i);
    }
    return;
  }
  uint32_t done = 0;
#if HWY_TARGET == HWY_AVX2
  if (width <= kMaxNarrowWidth) return unpack_narrow<Store>(packed, width, count, frame, out);
  done = unpack_wide<Store>(packed, width, count, frame, out);
#endif
  for (uint32_t i = done; i < count; ++i) out[i] = frame(packed_at(packed, width, i));
}

void unpack(const uint8_t* packed, uint32_t width, uint32_t count, const Frame& frame, int64_t* words) {
  auto* out = reinterpret_cast<uint64_t*>(words);
  if (width == 0) {
    const auto bases = hn::Set(kUnsigned, frame.base);
    for (size_t i = 0; i < count; i += kWordLanes) hn::StoreU(bases, kUnsigned, out + i);
  } else if (frame.factor == 1) {
    unpack_with<FrameStore<false>>(packed, width, count, frame, out);
  } else {
    unpack_with<FrameStore<true>>(packed, width, count, frame, out);
  }
}

// Tests whether words lie outside a range with one comparison: moved so that it starts at the least word, a range
// has only an upper end.
class OutsideOf {
 public:
  explicit OutsideOf(Range range)
      : shift_(hn::Set(kWords, static_cast<int64_t>(kSignBit - range.min))),
        last_(hn::Set(kWords, static_cast<int64_t>(kSignBit - range.min + range.max))) {}

  auto operator()(hn::Vec<decltype(kWords)> words) const { return words + shift_ > last_; }

 private:
  hn::Vec<decltype(kWords)> shift_;
  hn::Vec<decltype(kWords)> last_;
};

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

void expand_runs(const int64_t* runs, const RowMask& marks, uint32_t count, int64_t* out) {
#if HWY_TARGET == HWY_AVX2
  // For each pattern of four marks, the 32-bit lanes that the rows take from the four runs that start at the first's.
  alignas(32) static constexpr auto kLanes = [] {
    std::array<std::array<uint32_t, 8>, 16> lanes{};
    for (uint32_t pattern = 0; pattern < 16; ++pattern) {
      for (uint32_t lane = 0; lane < 8; ++lane) {
        lanes[pattern][lane] = 2 * std::popcount(pattern & low_bits(lane / 2 + 1) & ~1U) + lane % 2;
      }
    }
    return lanes;
  }();
  const int64_t* previous = runs - 1;
  for (uint32_t first = 0; first < count; first += 64) {
    uint64_t bits = marks.words[first / 64];
    if (bits == 0) {
      const auto values = hn::Set(kWords, *previous);
#pragma GCC unroll 16
      for (size_t i = 0; i < 64; i += kWordLanes) hn::StoreU(values, kWords, out + first + i);
      continue;
    }
#pragma GCC unroll 16
    for (size_t i = 0; i < 64; i += kWordLanes, bits >>= kWordLanes) {
      const auto values = hn::BitCast(kNarrow, hn::LoadU(kWords, previous + (bits & 1)));
      const auto lanes = hn::SetTableIndices(kNarrow, kLanes[bits & 15].data());
      hn::StoreU(hn::BitCast(kWords, hn::TableLookupLanes(values, lanes)), kWords, out + first + i);
      previous += std::popcount(bits & 15);
    }
  }
#else
  const int64_t* run = runs - 1;
  for (uint32_t i = 0; i < count; ++i) {
    run += marks.words[i / 64] >> i % 64 & 1;
    out[i] = *run;
  }
#endif
}

void select_words(const int64_t* words, uint32_t count, int64_t low, int64_t high, RowMask& out) {
  const OutsideOf outside_of({low, high});
  auto* bytes = reinterpret_cast<uint8_t*>(out.words.data());
  for (size_t first = 0; first < count; first += kGroup) {
    uint64_t outside = 0;
#pragma GCC unroll 4
    for (size_t lane = 0; lane < kGroup; lane += kWordLanes) {
      outside |= hn::BitsFromMask(kWords, outside_of(hn::LoadU(kWords, words + first + lane))) << lane;
    }
    bytes[first / kGroup] = ~outside;
  }
}

void select_packed(const uint8_t* packed, uint32_t width, uint32_t count, uint64_t low, uint64_t high, RowMask& out) {
#if HWY_TARGET == HWY_AVX2
  if (width <= kMaxNarrowWidth && low <= low_bits(width)) {
    auto* bytes = reinterpret_cast<uint8_t*>(out.words.data());
    return select_narrow(packed, width, count, low, std::min(high, low_bits(width)), bytes);
  }
#endif
  alignas(32) std::array<int64_t, kVectorRows> words;
  unpack(packed, width, count, {}, words.data());
  select_words(words.data(), count, static_cast<int64_t>(low), static_cast<int64_t>(high), out);
}

constexpr hn::RebindToFloat<decltype(kWords)> kDoubles;
// Near this number a double's last bit is worth one, so adding to its bits adds to its value, and the reverse.
constexpr double kMagic = 0x1.8p52;

void integers_to_doubles(int64_t* words, uint32_t count, double divisor) {
  const auto magic = hn::Set(kDoubles, kMagic);
  const auto divisors = hn::Set(kDoubles, divisor);
  const bool whole = divisor == 1;
  for (size_t i = 0; i < count; i += kWordLanes) {
    auto values = hn::BitCast(kDoubles, hn::LoadU(kWords, words + i) + hn::BitCast(kWords, magic)) - magic;
    if (!whole) values /= divisors;
    hn::StoreU(hn::BitCast(kWords, values), kWords, words + i);
  }
}

bool doubles_to_integers(const int64_t* words, uint32_t count, double divisor, int64_t* out) {
  const auto magic = hn::Set(kDoubles, kMagic);
  const auto divisors = hn::Set(kDoubles, divisor);
  const OutsideOf too_large({-kMaxDoubleInteger, kMaxDoubleInteger});
  auto inexact = hn::MaskFalse(kWords);
  for (size_t i = 0; i < count; i += kWordLanes) {
    const auto bits = i + kWordLanes <= count ? hn::LoadU(kWords, words + i) : hn::LoadN(kWords, words + i, count - i);
    const auto rounded = hn::BitCast(kDoubles, bits) * divisors + magic;
    const auto integers = hn::BitCast(kWords, rounded) - hn::BitCast(kWords, magic);
    inexact = hn::Or(inexact, hn::Or(too_large(integers), hn::BitCast(kWords, (rounded - magic) / divisors) != bits));
    hn::StoreU(integers, kWords, out + i);
  }
  return hn::AllFalse(kWords, inexact);
}

void translate_nibbles(const uint8_t* packed, size_t bytes, const uint8_t* letters, uint8_t* out) {
  const hn::Full128<uint8_t> tag;
  const auto table = hn::LoadU(tag, letters);
  for (size_t i = 0; i < bytes; i += hn::Lanes(tag)) {
    const auto pairs = hn::LoadU(tag, packed + i);
    hn::StoreInterleaved2(hn::TableLookupBytes(table, pairs & hn::Set(tag, 15)),
                          hn::TableLookupBytes(table, hn::ShiftRight<4>(pairs)), tag, out + 2 * i);
  }
}

// The least and the greatest of the vectors and words that it is given.
class RangeFinder {
 public:
  explicit RangeFinder(int64_t first) : least_(hn::Set(kWords, first)), greatest_(least_) {}

  void add(hn::Vec<decltype(kWords)> values) {
    least_ = hn::Min(least_, values);
    greatest_ = hn::Max(greatest_, values);
  }
  void add(int64_t word) { add(hn::Set(kWords, word)); }
  Range range() const { return {hn::ReduceMin(kWords, least_), hn::ReduceMax(kWords, greatest_)}; }

 private:
  hn::Vec<decltype(kWords)> least_;
  hn::Vec<decltype(kWords)> greatest_;
};

Range range_of(const int64_t* words, uint32_t count) {
  RangeFinder even(words[0]);  // Two, so that neither waits for the other's comparison.
  RangeFinder odd(words[0]);
  size_t i = 0;
  for (; i + size_t{2} * kWordLanes <= count; i += size_t{2} * kWordLanes) {
    even.add(hn::LoadU(kWords, words + i));
    odd.add(hn::LoadU(kWords, words + i + kWordLanes));
  }
  for (; i < count; ++i) even.add(words[i]);
  even.add(odd.range().min);
  even.add(odd.range().max);
  return even.range();
}

Summary summarize(const int64_t* words, uint32_t count) {
  const auto delta_at = [&](size_t i) { return static_cast<int64_t>(uint64_t(words[i]) - uint64_t(words[i - 1])); };
  RangeFinder values(words[0]);
  RangeFinder deltas(count > 1 ? delta_at(1) : 0);
  uint32_t runs = 1;
  size_t i = 1;
  for (; i + kWordLanes <= count; i += kWordLanes) {
    const auto current = hn::LoadU(kWords, words + i);
    const auto previous = hn::LoadU(kWords, words + i - 1);
    values.add(current);
    deltas.add(current - previous);
    runs += kWordLanes - hn::CountTrue(kWords, current == previous);
  }
  for (; i < count; ++i) {
    values.add(words[i]);
    deltas.add(delta_at(i));
    runs += delta_at(i) != 0 ? 1 : 0;
  }
  return {values.range(), deltas.range(), runs};
}

}  // namespace
}  // namespace colonnade::codec::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace colonnade::codec::kernels {

HWY_EXPORT(unpack);
void unpack(const uint8_t* packed, uint32_t width, uint32_t count, const Frame& frame, int64_t* out) {
  HWY_DYNAMIC_DISPATCH(unpack)(packed, width, count, frame, out);
}

HWY_EXPORT(add_trend);
bool add_trend(int64_t* words, uint32_t count, int32_t slope, uint64_t factor, Range range) {
  return HWY_DYNAMIC_DISPATCH(add_trend)(words, count, slope, factor, range);
}

HWY_EXPORT(expand_runs);
void expand_runs(const int64_t* runs, const RowMask& marks, uint32_t count, int64_t* out) {
  HWY_DYNAMIC_DISPATCH(expand_runs)(runs, marks, count, out);
}

HWY_EXPORT(select_packed);
void select_packed(const uint8_t* packed, uint32_t width, uint32_t count, uint64_t low, uint64_t high, RowMask& out) {
  HWY_DYNAMIC_DISPATCH(select_packed)(packed, width, count, low, high, out);
}

HWY_EXPORT(select_words);
void select_words(const int64_t* words, uint32_t count, int64_t low, int64_t high, RowMask& out) {
  HWY_DYNAMIC_DISPATCH(select_words)(words, count, low, high, out);
}

HWY_EXPORT(integers_to_doubles);
void integers_to_doubles(int64_t* words, uint32_t count, double divisor) {
  HWY_DYNAMIC_DISPATCH(integers_to_doubles)(words, count, divisor);
}

HWY_EXPORT(doubles_to_integers);
bool doubles_to_integers(const int64_t* words, uint32_t count, double divisor, int64_t* out) {
  return HWY_DYNAMIC_DISPATCH(doubles_to_integers)(words, count, divisor, out);
}

HWY_EXPORT(translate_nibbles);
void translate_nibbles(const uint8_t* packed, size_t bytes, const uint8_t* letters, uint8_t* out) {
  HWY_DYNAMIC_DISPATCH(translate_nibbles)(packed, bytes, letters, out);
}

HWY_EXPORT(range_of);
Range range_of(const int64_t* words, uint32_t count) { return HWY_DYNAMIC_DISPATCH(range_of)(words, count); }

HWY_EXPORT(summarize);
Summary summarize(const int64_t* words, uint32_t count) { return HWY_DYNAMIC_DISPATCH(summarize)(words, count); }

}  // namespace colonnade::codec::kernels
#endif
