// What the two layouts for runs of equal offsets share.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>

#include "codec/integer/bits.h"
#include "codec/integer/layout.h"
#include "codec/row_masks.h"

namespace colonnade::codec {

class Runs {
 public:
  explicit Runs(const Offsets& offsets) {
    size_t count = 0;
    for_each_row(offsets.run_starts, [&](uint32_t row) {
      starts_[count] = row;
      values_[count++] = offsets.values[row];
    });
    count_ = count;
  }

  std::span<const uint16_t> starts() const { return {starts_.data(), count_}; }
  std::span<const uint64_t> values() const { return {values_.data(), count_}; }

 private:
  size_t count_;
  std::array<uint16_t, kVectorRows> starts_;
  std::array<uint64_t, kVectorRows> values_;
};

// For fewer rows, looking each up alone is quicker than reading all marks.
inline constexpr size_t kLeastGatheredByMarks = 3;
inline constexpr uint32_t kMostGatheredByMarks = kVectorRows / 6;

inline void gather_packed_runs(const Region& values, uint32_t width, uint32_t count, const RowMask& marks,
                               std::span<const uint16_t> rows, int64_t* out) {
  require(count > 0, "a vector has no runs");
  kernels::gather_runs(view_packed(values, width, count), width, count, marks, rows, out);
}

inline void select_packed_runs(const Region& values, uint32_t width, uint32_t count, const RowMask& marks, uint64_t low,
                               uint64_t high, RowMask& out) {
  RowMask selected;
  select_packed(values, width, count, low, high, selected);
  trim(selected, count);
  if (selected.words == RowMask().words) return out.words.fill(0);
  kernels::spread_runs(selected, marks, out);
}

// Repeats each of `count` packed values from its mark to the next. There are at most that many marks.
inline void expand_packed_runs(const Region& values, uint32_t width, uint32_t count, const RowMask& marks,
                               uint32_t rows, const kernels::Frame& frame, int64_t* out) {
  constexpr size_t kMargin = 4;
  alignas(32) std::array<int64_t, kMargin + kVectorRows + kMargin> runs;
  std::fill_n(runs.begin(), kMargin, frame(0));  // For rows before the first mark, which only damage leaves.
  unpack(values, width, count, frame, &runs[kMargin]);
  kernels::expand_runs(&runs[kMargin], marks, rows, out);
}

}  // namespace colonnade::codec
