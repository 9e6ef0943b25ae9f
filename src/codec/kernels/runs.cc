// Goes from runs to the rows that they cover. A mark is the bit of a row that starts a run.
#include <algorithm>
#include <array>
#include <bit>

#include "codec/integer/bits.h"
#include "codec/kernels.h"
#include "codec/kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "codec/kernels/runs.cc"
#include <hwy/foreach_target.h>
// foreach_target.h comes first.
#include "codec/kernels/lanes.h"

HWY_BEFORE_NAMESPACE();
namespace colonnade::codec::kernels::HWY_NAMESPACE {
namespace {

uint32_t count_set(const RowMask& mask) {
  uint32_t count = 0;
  for (const uint64_t word : mask.words) count += hwy::PopCount(word);
  return count;
}

void expand_runs(const int64_t* runs, const RowMask& marks, uint32_t count, int64_t* out) {
#if HWY_TARGET == HWY_AVX2
  constexpr hn::Full256<uint32_t> kNarrow;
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

void gather_runs(const uint8_t* packed, uint32_t width, uint32_t runs, const RowMask& marks,
                 std::span<const uint16_t> rows, int64_t* __restrict out) {
  std::array<uint32_t, RowMask::kWords> before;
  for (uint32_t word = 0, count = 0; word < RowMask::kWords; count += hwy::PopCount(marks.words[word++]))
    before[word] = count;
  for (const uint32_t row : rows) {
    const uint32_t run = before[row / 64] + hwy::PopCount(marks.words[row / 64] << (63 - row % 64)) - 1;
    out[row] = static_cast<int64_t>(packed_at(packed, width, std::min(run, runs - 1)));
  }
}

// Puts the lowest of `bits` in the places of the marks.
HWY_INLINE uint64_t deposit(uint64_t bits, uint64_t marks) {
#if HWY_TARGET == HWY_AVX2
  return _pdep_u64(bits, marks);
#else
  uint64_t placed = 0;
  for (; marks != 0; marks &= marks - 1, bits >>= 1) placed |= marks & -marks & -(bits & 1);
  return placed;
#endif
}

// A borrow from the mark of a selected run sets all bits up to the next mark, where it is paid back.
void spread_runs(const RowMask& selected, const RowMask& marks, RowMask& out) {
  std::array<uint64_t, RowMask::kWords + 2> of_runs{};
  std::ranges::copy(selected.words, of_runs.begin());
  uint32_t run = 0;
  uint64_t inside = 0;  // The last row of the word before.
  for (uint32_t word = 0; word < RowMask::kWords; ++word) {
    const uint64_t own = marks.words[word];
    const uint64_t bits = of_runs[run / 64] >> run % 64 | of_runs[run / 64 + 1] << 1 << (63 - run % 64);
    const uint64_t rows = deposit(bits << 1 | inside, own) - deposit(bits, own) - inside;
    out.words[word] = rows;
    inside = rows >> 63;
    run += hwy::PopCount(own);
  }
}

}  // namespace
}  // namespace colonnade::codec::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace colonnade::codec::kernels {

HWY_EXPORT(count_set);
uint32_t count_set(const RowMask& mask) { return HWY_DYNAMIC_DISPATCH(count_set)(mask); }

HWY_EXPORT(expand_runs);
void expand_runs(const int64_t* runs, const RowMask& marks, uint32_t count, int64_t* out) {
  HWY_DYNAMIC_DISPATCH(expand_runs)(runs, marks, count, out);
}

HWY_EXPORT(gather_runs);
void gather_runs(const uint8_t* packed, uint32_t width, uint32_t runs, const RowMask& marks,
                 std::span<const uint16_t> rows, int64_t* out) {
  HWY_DYNAMIC_DISPATCH(gather_runs)(packed, width, runs, marks, rows, out);
}

HWY_EXPORT(spread_runs);
void spread_runs(const RowMask& selected, const RowMask& marks, RowMask& out) {
  HWY_DYNAMIC_DISPATCH(spread_runs)(selected, marks, out);
}

}  // namespace colonnade::codec::kernels
#endif
