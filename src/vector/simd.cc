#include "vector/simd.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <span>

#include "pg/injection_point.h"

// Registers of at most 64 bytes, as simd.h promises, and no more variants than are worth their compile time.
#define HWY_DISABLED_TARGETS \
  (HWY_SSSE3 | HWY_SSE4 | HWY_AVX3_DL | HWY_AVX3_ZEN4 | HWY_AVX3_SPR | HWY_AVX10_2 | HWY_ALL_SVE | HWY_RVV)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "vector/simd.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace colonnade::simd::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::ScalableTag<int64_t> kWords;
constexpr hn::ScalableTag<double> kReals;
constexpr size_t kLanes = hn::MaxLanes(kWords);
using Words = hn::Vec<decltype(kWords)>;
using Reals = hn::Vec<decltype(kReals)>;

Words load(const int64_t* words) { return hn::LoadU(kWords, words); }
Reals load(const double* reals) { return hn::LoadU(kReals, reals); }

auto equal(Words a, Words b) { return hn::Eq(a, b); }
auto less(Words a, Words b) { return hn::Lt(a, b); }
auto equal(Reals a, Reals b) {
  return hn::RebindMask(kWords, hn::Or(hn::Eq(a, b), hn::And(hn::IsNaN(a), hn::IsNaN(b))));
}
auto less(Reals a, Reals b) {
  return hn::RebindMask(kWords, hn::Or(hn::Lt(a, b), hn::AndNot(hn::IsNaN(a), hn::IsNaN(b))));
}

template <class T>
void compare_all(Test test, const T* a, const T* b, size_t size, int64_t* out) {
  if (test == Test::kLessOrEqual) std::swap(a, b);
  const bool negated = test == Test::kNotEqual || test == Test::kLessOrEqual;
  const Words yes = hn::Set(kWords, negated ? 0 : 1);
  const Words no = hn::Set(kWords, negated ? 1 : 0);
  if (test == Test::kEqual || test == Test::kNotEqual) {
    for (size_t i = 0; i < size; i += kLanes) {
      hn::StoreU(hn::IfThenElse(equal(load(a + i), load(b + i)), yes, no), kWords, out + i);
    }
  } else {
    for (size_t i = 0; i < size; i += kLanes) {
      hn::StoreU(hn::IfThenElse(less(load(a + i), load(b + i)), yes, no), kWords, out + i);
    }
  }
}

void compare_words(Test test, const int64_t* a, const int64_t* b, size_t size, int64_t* out) {
  compare_all(test, a, b, size, out);
}

void compare_reals(Test test, const double* a, const double* b, size_t size, int64_t* out) {
  compare_all(test, a, b, size, out);
}

template <class T>
void calculate_all(Operation operation, const T* a, const T* b, size_t size, T* out) {
  const hn::ScalableTag<T> tag;
  switch (operation) {
    case Operation::kAdd:
      for (size_t i = 0; i < size; i += kLanes) hn::StoreU(hn::Add(load(a + i), load(b + i)), tag, out + i);
      break;
    case Operation::kSubtract:
      for (size_t i = 0; i < size; i += kLanes) hn::StoreU(hn::Sub(load(a + i), load(b + i)), tag, out + i);
      break;
    case Operation::kMultiply:
      for (size_t i = 0; i < size; i += kLanes) hn::StoreU(hn::Mul(load(a + i), load(b + i)), tag, out + i);
      break;
  }
}

void calculate_words(Operation operation, const int64_t* a, const int64_t* b, size_t size, int64_t* out) {
  calculate_all(operation, a, b, size, out);
}

bool calculate_reals(Operation operation, const double* a, const double* b, size_t size, double* out) {
  calculate_all(operation, a, b, size, out);
  auto finite = hn::FirstN(kReals, kLanes);
  size_t i = 0;
  for (; i + kLanes <= size; i += kLanes) finite = hn::And(finite, hn::IsFinite(load(out + i)));
  return hn::AllTrue(kReals, finite) && std::all_of(out + i, out + size, [](double x) { return std::isfinite(x); });
}

void multiply_halves(const int64_t* a, const int64_t* b, size_t size, int64_t* out) {
  const hn::Repartition<int32_t, decltype(kWords)> halves;
  for (size_t i = 0; i < size; i += kLanes) {
    hn::StoreU(hn::MulEven(hn::BitCast(halves, load(a + i)), hn::BitCast(halves, load(b + i))), kWords, out + i);
  }
}

std::pair<int64_t, int64_t> min_max_words(const int64_t* words, size_t size) {
  if (size == 0) return {0, 0};
  // Two chains each, since a comparison and a blend take several cycles.
  Words low = hn::Set(kWords, words[0]);
  Words high = low;
  Words other_low = low;
  Words other_high = low;
  size_t i = 0;
  for (; i + 2 * kLanes <= size; i += 2 * kLanes) {
    low = hn::Min(low, load(words + i));
    high = hn::Max(high, load(words + i));
    other_low = hn::Min(other_low, load(words + i + kLanes));
    other_high = hn::Max(other_high, load(words + i + kLanes));
  }
  int64_t min = hn::ReduceMin(kWords, hn::Min(low, other_low));
  int64_t max = hn::ReduceMax(kWords, hn::Max(high, other_high));
  for (; i < size; ++i) {
    min = std::min(min, words[i]);
    max = std::max(max, words[i]);
  }
  return {min, max};
}

int64_t sum_words(const int64_t* words, size_t size) {
  Words sums = hn::Zero(kWords);
  size_t i = 0;
  for (; i + kLanes <= size; i += kLanes) sums = hn::Add(sums, load(words + i));
  int64_t total = hn::ReduceSum(kWords, sums);
  for (; i < size; ++i) total += words[i];
  return total;
}

void add_offsets(const int64_t* words, int64_t base, uint32_t stride, size_t size, uint32_t* out) {
  const hn::Repartition<uint32_t, decltype(kWords)> halves;
  const auto bases = hn::Set(halves, static_cast<uint32_t>(base));
  const auto strides = hn::Set(halves, stride);
  for (size_t i = 0; i < size; i += 2 * kLanes) {
    const Words second = i + kLanes < size ? load(words + i + kLanes) : hn::Zero(kWords);
    const auto low = hn::ConcatEven(halves, hn::BitCast(halves, second), hn::BitCast(halves, load(words + i)));
    hn::StoreU(hn::MulAdd(hn::LoadU(halves, out + i), strides, hn::Sub(low, bases)), halves, out + i);
  }
}

void mix_words(const int64_t* words, size_t size, uint32_t* hashes) {
  const hn::RebindToUnsigned<decltype(kWords)> wide;
  const hn::Rebind<uint32_t, decltype(kWords)> narrow;
  const hn::Repartition<uint32_t, decltype(kWords)> halves;
  const auto golden_ratio = hn::Set(wide, 0x9e3779b97f4a7c15);
  for (size_t i = 0; i < size; i += kLanes) {
    const auto word = hn::BitCast(wide, load(words + i));
    const auto before = hn::BitCast(halves, hn::PromoteTo(wide, hn::LoadU(narrow, hashes + i)));
    const auto mixed = hn::Xor3(word, hn::ShiftRight<32>(word), hn::MulEven(before, hn::Set(halves, 0xd6e8feb9)));
    hn::StoreU(hn::TruncateTo(narrow, hn::ShiftRight<32>(hn::Mul(mixed, golden_ratio))), narrow, hashes + i);
  }
}

// `test(tag, values)` gives a mask.
template <class T, class Test>
void set_bits(const T* values, size_t size, Test test, bool holds, uint64_t* bits) {
  const hn::ScalableTag<T> tag;
  const auto bits_at = [&](size_t i) { return hn::BitsFromMask(tag, test(tag, hn::LoadU(tag, values + i))); };
  const uint64_t flip = holds ? 0 : UINT64_MAX;
  size_t first = 0;
  for (; first + 64 <= size; first += 64) {
    uint64_t found = 0;
    for (size_t i = 0; i < 64; i += hn::MaxLanes(tag)) found |= bits_at(first + i) << i;
    bits[first / 64] = found ^ flip;
  }
  if (first == size) return;
  uint64_t found = 0;
  for (size_t i = 0; first + i < size; i += hn::MaxLanes(tag)) found |= bits_at(first + i) << i;
  bits[first / 64] = (found ^ flip) & (UINT64_MAX >> (64 - (size - first)));
}

void set_nonzero_bits(const int64_t* words, size_t size, uint64_t* bits) {
  set_bits(words, size, [](auto tag, auto some) { return hn::Eq(some, hn::Zero(tag)); }, false, bits);
}

void set_between_bits(const int64_t* words, size_t size, int64_t least, int64_t greatest, uint64_t* bits) {
  const auto is_outside = [=](auto tag, auto some) {
    return hn::Or(hn::Lt(some, hn::Set(tag, least)), hn::Gt(some, hn::Set(tag, greatest)));
  };
  set_bits(words, size, is_outside, false, bits);
}

void set_equal_bits(const uint32_t* numbers, size_t size, uint32_t number, bool equal, uint64_t* bits) {
  set_bits(numbers, size, [=](auto tag, auto some) { return hn::Eq(some, hn::Set(tag, number)); }, equal, bits);
}

void count_in_blocks(uint64_t* blocks, size_t size) {
  uint64_t before = 0;
  for (uint64_t& block : std::span(blocks, size)) {
    const int count = std::popcount(block);
    block |= before << 32;
    before += count;
  }
}

constexpr hn::Repartition<uint32_t, decltype(kWords)> kHalves;
using Halves = hn::Vec<decltype(kHalves)>;

// Calls `use(i, bit, half)` for the words from each `i` on that fill a register of halves. `bit` has each one's own bit
// alone, and `half(0)` and `half(1)` give the low and the high halves of their blocks.
template <bool kTriesNear, class Use>
HWY_INLINE void with_blocks(BitBlocks set, const int64_t* words, size_t size, Use use) {
  const auto* halves = reinterpret_cast<const uint32_t*>(set.blocks);
  const auto offsets_at = [=](size_t i) {
    return hn::BitCast(kHalves, hn::Sub(load(words + i), hn::Set(kWords, set.least)));
  };
  for (size_t i = 0; i < size; i += 2 * kLanes) {
    const Halves first = offsets_at(i);
    const Halves second = offsets_at(kLanes < 8 || i + kLanes < size ? i + kLanes : i);
    const Halves too_large = hn::VecFromMask(kHalves, hn::Ne(hn::ConcatOdd(kHalves, second, first), hn::Zero(kHalves)));
    const Halves offsets = hn::Min(hn::Or(hn::ConcatEven(kHalves, second, first), too_large),
                                   hn::Set(kHalves, static_cast<uint32_t>(set.greatest - set.least + 1)));
    const Halves bit = hn::Shl(hn::Set(kHalves, 1), hn::And(offsets, hn::Set(kHalves, 31)));
    const Halves places = hn::ShiftLeft<1>(hn::ShiftRight<5>(offsets));
    const Halves steps = hn::Sub(places, hn::BroadcastLane<0>(places));
    if (kTriesNear &&
        hn::AllTrue(kHalves, hn::Eq(hn::And(steps, hn::Set(kHalves, ~uint32_t{2 * kLanes - 1})), hn::Zero(kHalves)))) {
      use(i, bit, [=, near = halves + hn::GetLane(places)](int high) {
        return hn::TableLookupLanes(hn::LoadU(kHalves, near + high), hn::IndicesFromVec(kHalves, steps));
      });
    } else {
      use(i, bit, [=](int high) {
        return hn::GatherIndex(kHalves, halves + high, hn::BitCast(hn::RebindToSigned<decltype(kHalves)>(), places));
      });
    }
  }
}

// Words that come in order have their blocks within one register's length, and a shuffle is far quicker than a gather.
bool seem_in_order(const int64_t* words, size_t size) {
  constexpr uint64_t kMostStep = 8;
  if (size == 0 || static_cast<uint64_t>(words[size - 1] - words[0]) > kMostStep * size) return false;
  pg::fast_path("words in order");
  return true;
}

void test_in_blocks(BitBlocks set, const int64_t* words, size_t size, uint64_t* bits) {
  std::fill_n(bits, (size + 63) / 64, 0);
  const auto test = [bytes = reinterpret_cast<uint8_t*>(bits)](size_t i, Halves bit, auto half) {
    const auto found = hn::TestBit(half(0), bit);
    if constexpr (2 * kLanes >= 8) {
      hn::StoreMaskBits(kHalves, found, bytes + i / 8);
    } else {
      bytes[i / 8] |= hn::BitsFromMask(kHalves, found) << i % 8;
    }
  };
  seem_in_order(words, size) ? with_blocks<true>(set, words, size, test) : with_blocks<false>(set, words, size, test);
  if (size % 64 != 0) bits[size / 64] &= UINT64_MAX >> (64 - size % 64);
}

void rank_in_blocks(BitBlocks set, const int64_t* words, size_t size, uint32_t absent, uint32_t* ranks) {
  const auto rank = [=](size_t i, Halves bit, auto half) {
    const Halves block = half(0);
    const Halves within = hn::PopulationCount(hn::And(block, hn::Sub(bit, hn::Set(kHalves, 1))));
    hn::StoreU(hn::IfThenElse(hn::TestBit(block, bit), hn::Add(half(1), within), hn::Set(kHalves, absent)), kHalves,
               ranks + i);
  };
  seem_in_order(words, size) ? with_blocks<true>(set, words, size, rank) : with_blocks<false>(set, words, size, rank);
}

void replace_words(const int64_t* words, const uint8_t* flags, int64_t replacement, size_t size, int64_t* out) {
  const hn::Rebind<uint8_t, decltype(kWords)> bytes;
  for (size_t i = 0; i < size; i += kLanes) {
    const auto kept = hn::Eq(hn::PromoteTo(kWords, hn::LoadU(bytes, flags + i)), hn::Zero(kWords));
    hn::StoreU(hn::IfThenElse(kept, load(words + i), hn::Set(kWords, replacement)), kWords, out + i);
  }
}

// Looks for the needle's first, middle and last byte at the right distances, and compares only there.
size_t find_bytes(std::string_view text, std::string_view needle) {
  if (text.size() < needle.size()) return std::string_view::npos;
  const hn::CappedTag<uint8_t, 32> tag;
  const auto* bytes = reinterpret_cast<const uint8_t*>(text.data());
  const size_t last = needle.size() - 1;
  const size_t places = text.size() - last;
  for (size_t start = 0; start < places; start += hn::Lanes(tag)) {
    const auto has_byte = [&](size_t at) {
      return hn::Eq(hn::LoadU(tag, bytes + start + at), hn::Set(tag, static_cast<uint8_t>(needle[at])));
    };
    const auto likely = hn::And(hn::And(has_byte(0), has_byte(last / 2)), has_byte(last));
    for (uint64_t hits = hn::BitsFromMask(tag, likely); hits != 0; hits &= hits - 1) {
      const size_t place = start + std::countr_zero(hits);
      if (place < places && std::memcmp(bytes + place, needle.data(), needle.size()) == 0) return place;
    }
  }
  return std::string_view::npos;
}

void mark_wanted_bytes(std::string_view text, std::array<char, 5> wanted, uint64_t* bits) {
  const hn::CappedTag<uint8_t, 32> tag;
  for (size_t start = 0; start < text.size(); start += hn::Lanes(tag)) {
    const auto bytes = hn::LoadU(tag, reinterpret_cast<const uint8_t*>(text.data()) + start);
    auto hits = hn::MaskFalse(tag);
    for (const char byte : wanted) hits = hn::Or(hits, hn::Eq(bytes, hn::Set(tag, static_cast<uint8_t>(byte))));
    bits[start / 64] = (start % 64 == 0 ? 0 : bits[start / 64]) | hn::BitsFromMask(tag, hits) << start % 64;
  }
}

size_t count_continuing_bytes(std::string_view text) {
  const hn::CappedTag<int8_t, 32> tag;
  size_t count = 0;
  for (size_t start = 0; start < text.size(); start += hn::Lanes(tag)) {
    const auto bytes = hn::LoadU(tag, reinterpret_cast<const int8_t*>(text.data()) + start);
    const auto within = hn::FirstN(tag, std::min(text.size() - start, hn::Lanes(tag)));
    count += hn::CountTrue(tag, hn::And(hn::Lt(bytes, hn::Set(tag, -64)), within));
  }
  return count;
}

}  // namespace
}  // namespace colonnade::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace colonnade::simd {

HWY_EXPORT(compare_words);
HWY_EXPORT(compare_reals);
HWY_EXPORT(calculate_words);
HWY_EXPORT(calculate_reals);
HWY_EXPORT(multiply_halves);
HWY_EXPORT(min_max_words);
HWY_EXPORT(sum_words);
HWY_EXPORT(add_offsets);
HWY_EXPORT(mix_words);
HWY_EXPORT(set_nonzero_bits);
HWY_EXPORT(set_between_bits);
HWY_EXPORT(set_equal_bits);
HWY_EXPORT(count_in_blocks);
HWY_EXPORT(test_in_blocks);
HWY_EXPORT(rank_in_blocks);
HWY_EXPORT(replace_words);
HWY_EXPORT(find_bytes);
HWY_EXPORT(mark_wanted_bytes);
HWY_EXPORT(count_continuing_bytes);

void compare(Test test, const int64_t* a, const int64_t* b, size_t size, int64_t* out) {
  HWY_DYNAMIC_DISPATCH(compare_words)(test, a, b, size, out);
}
void compare(Test test, const double* a, const double* b, size_t size, int64_t* out) {
  HWY_DYNAMIC_DISPATCH(compare_reals)(test, a, b, size, out);
}
void calculate(Operation operation, const int64_t* a, const int64_t* b, size_t size, int64_t* out) {
  HWY_DYNAMIC_DISPATCH(calculate_words)(operation, a, b, size, out);
}
bool calculate(Operation operation, const double* a, const double* b, size_t size, double* out) {
  return HWY_DYNAMIC_DISPATCH(calculate_reals)(operation, a, b, size, out);
}
void multiply_narrow(const int64_t* a, const int64_t* b, size_t size, int64_t* out) {
  HWY_DYNAMIC_DISPATCH(multiply_halves)(a, b, size, out);
}
std::pair<int64_t, int64_t> min_max(const int64_t* words, size_t size) {
  return HWY_DYNAMIC_DISPATCH(min_max_words)(words, size);
}
int64_t sum(const int64_t* words, size_t size) { return HWY_DYNAMIC_DISPATCH(sum_words)(words, size); }
void accumulate_offsets(const int64_t* words, int64_t base, uint32_t stride, size_t size, uint32_t* out) {
  HWY_DYNAMIC_DISPATCH(add_offsets)(words, base, stride, size, out);
}
void mix(const int64_t* words, size_t size, uint32_t* hashes) { HWY_DYNAMIC_DISPATCH(mix_words)(words, size, hashes); }
void between_bits(const int64_t* words, size_t size, int64_t least, int64_t greatest, uint64_t* bits) {
  HWY_DYNAMIC_DISPATCH(set_between_bits)(words, size, least, greatest, bits);
}
void nonzero_bits(const int64_t* words, size_t size, uint64_t* bits) {
  HWY_DYNAMIC_DISPATCH(set_nonzero_bits)(words, size, bits);
}
void equal_bits(const uint32_t* numbers, size_t size, uint32_t number, bool equal, uint64_t* bits) {
  HWY_DYNAMIC_DISPATCH(set_equal_bits)(numbers, size, number, equal, bits);
}
void count_bits(uint64_t* blocks, size_t size) { HWY_DYNAMIC_DISPATCH(count_in_blocks)(blocks, size); }
void test_bits(BitBlocks set, const int64_t* words, size_t size, uint64_t* bits) {
  HWY_DYNAMIC_DISPATCH(test_in_blocks)(set, words, size, bits);
}
void rank_bits(BitBlocks set, const int64_t* words, size_t size, uint32_t absent, uint32_t* ranks) {
  HWY_DYNAMIC_DISPATCH(rank_in_blocks)(set, words, size, absent, ranks);
}
void replace_flagged(const int64_t* words, const uint8_t* flags, int64_t replacement, size_t size, int64_t* out) {
  HWY_DYNAMIC_DISPATCH(replace_words)(words, flags, replacement, size, out);
}
size_t find(std::string_view text, std::string_view needle) { return HWY_DYNAMIC_DISPATCH(find_bytes)(text, needle); }
void mark_bytes(std::string_view text, std::array<char, 5> wanted, uint64_t* bits) {
  HWY_DYNAMIC_DISPATCH(mark_wanted_bytes)(text, wanted, bits);
}
size_t count_continuations(std::string_view text) { return HWY_DYNAMIC_DISPATCH(count_continuing_bytes)(text); }

}  // namespace colonnade::simd
#endif
