// The loops that use SIMD instructions. Each is compiled for several processors, and chosen at run time.
// Arithmetic wraps around. An array of words has room for its count rounded up to a multiple of eight.
#pragma once

#include <cstddef>
#include <cstdint>

#include "codec/value.h"

namespace colonnade::codec::kernels {

// A slope has this many bits after its binary point.
inline constexpr int kSlopeShift = 8;

constexpr int64_t trend(int32_t slope, uint32_t row) { return int64_t{slope} * row >> kSlopeShift; }

// out[i] = base + min(packed[i], ceiling). Loads up to ByteSource::kSlack bytes past the packed values.
void unpack(const uint8_t* packed, uint32_t width, uint32_t count, uint64_t base, uint64_t ceiling, int64_t* out);
// words[i] = base + factor * (words[i] + trend(slope, i)).
void apply_line(int64_t* words, uint32_t count, uint64_t base, uint64_t factor, int32_t slope);
// out[i] = runs[the number of marks in rows 0 to i, less one]. runs[-1] and four words past the last may be loaded.
void expand_runs(const int64_t* runs, const RowMask& marks, uint32_t count, int64_t* out);

// These set the rows whose value lies in [low, high], where low <= high. Bits from `count` on are unspecified.
void select_packed(const uint8_t* packed, uint32_t width, uint32_t count, uint64_t low, uint64_t high, RowMask& out);
void select_words(const int64_t* words, uint32_t count, int64_t low, int64_t high, RowMask& out);

// Replaces each integer, of less than 2^51 in magnitude, by the bits of the double integer / divisor.
void integers_to_doubles(int64_t* words, uint32_t count, double divisor);

// Writes letters[n] for the low and then the high four bits of each byte. Both sides need ByteSource::kSlack.
void translate_nibbles(const uint8_t* packed, size_t bytes, const uint8_t* letters, uint8_t* out);

// The rest read exactly `count` words, which is at least one.
struct Range {
  int64_t min;
  int64_t max;
};
Range range_of(const int64_t* words, uint32_t count);

struct Summary {
  Range values;
  Range deltas;  // Between neighbours. Zero for a single word.
  uint32_t runs;
};
Summary summarize(const int64_t* words, uint32_t count);

}  // namespace colonnade::codec::kernels
