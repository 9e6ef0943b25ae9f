// What the two layouts for runs of equal offsets share.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>

#include "codec/integer/bits.h"
#include "codec/kernels.h"

namespace colonnade::codec {

class Runs {
 public:
  explicit Runs(std::span<const uint64_t> offsets) {
    size_t count = 0;
    uint64_t previous = ~offsets[0];
    for (size_t row = 0; row < offsets.size(); ++row) {
      // Every row is written, and overwritten unless it starts a run, so that no branch depends on the data.
      starts_[count] = row;
      count += offsets[row] != previous ? 1 : 0;
      previous = offsets[row];
    }
    for (size_t run = 0; run < count; ++run) values_[run] = offsets[starts_[run]];
    count_ = count;
  }

  std::span<const uint16_t> starts() const { return {starts_.data(), count_}; }
  std::span<const uint64_t> values() const { return {values_.data(), count_}; }

 private:
  size_t count_;
  std::array<uint16_t, kVectorRows> starts_;
  std::array<uint64_t, kVectorRows> values_;
};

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
