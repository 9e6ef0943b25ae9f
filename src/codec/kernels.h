// The loops that use SIMD instructions, which are in kernels/. Each is compiled for several processors, and chosen at
// run time. Arithmetic wraps around. An array of words has room for its count rounded up to a multiple of 64.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "codec/value.h"

namespace colonnade::codec::kernels {

// A slope has this many bits after its binary point.
inline constexpr int kSlopeShift = 8;

constexpr int64_t trend(int32_t slope, uint32_t row) { return int64_t{slope} * row >> kSlopeShift; }

struct Range {
  int64_t min;
  int64_t max;
};
inline constexpr Range kAnyWord{INT64_MIN, INT64_MAX};

// Turns offsets into words. The ceiling keeps damaged offsets within what their reader expects.
struct Frame {
  uint64_t base = 0;
  uint64_t factor = 1;
  uint64_t ceiling = UINT64_MAX;

  constexpr uint64_t operator()(uint64_t offset) const { return base + factor * std::min(offset, ceiling); }
};

uint32_t count_set(const RowMask& mask);

// out[i] = frame(packed[i]). Loads up to ByteSource::kSlack bytes past the packed values.
void unpack(const uint8_t* packed, uint32_t width, uint32_t count, const Frame& frame, int64_t* out);
// words[i] += factor * trend(slope, i). Returns whether all are then within `range`.
bool add_trend(int64_t* words, uint32_t count, int32_t slope, uint64_t factor, Range range);
// out[i] = runs[the number of marks in rows 0 to i, less one]. runs[-1] and four words past the last may be loaded.
void expand_runs(const int64_t* runs, const RowMask& marks, uint32_t count, int64_t* out);
// out[row] = the packed value of the row's run, of which there are `runs`, for just these rows.
void gather_runs(const uint8_t* packed, uint32_t width, uint32_t runs, const RowMask& marks,
                 std::span<const uint16_t> rows, int64_t* out);
// Sets the rows of the runs that `selected` has a bit for, and clears the others.
void spread_runs(const RowMask& selected, const RowMask& marks, RowMask& out);

// These set the rows whose value lies from `low` up to `high`, which wraps around too.
// Bits from `count` on are unspecified.
void select_packed(const uint8_t* packed, uint32_t width, uint32_t count, uint64_t low, uint64_t high, RowMask& out);
void select_words(const int64_t* words, uint32_t count, int64_t low, int64_t high, RowMask& out);
// The same for the first row, and each that differs from the one before.
void mark_runs(const int64_t* words, uint32_t count, RowMask& out);

inline constexpr int64_t kMaxDoubleInteger = int64_t{1} << 50;

// Replaces each integer, of at most kMaxDoubleInteger in magnitude, by the bits of the double integer / divisor.
void integers_to_doubles(int64_t* words, uint32_t count, double divisor);

// Writes letters[n] for the low and then the high four bits of each byte. Both sides need ByteSource::kSlack.
void translate_nibbles(const uint8_t* packed, size_t bytes, const uint8_t* letters, uint8_t* out);
// Packs the index that each letter of the text has among the ascending `letters`, in whole groups of eight.
// Returns false if one is not there. `out` needs ByteSource::kSlack.
bool pack_letters(std::string_view text, std::span<const uint8_t> letters, uint32_t width, uint8_t* out);

// 256 of each. An escape has the length 0.
struct Symbols {
  const uint64_t* bytes;
  const uint8_t* lengths;
};

struct Expanded {
  size_t codes = 0;
  size_t bytes = 0;
};

// Does as much of fsst::SymbolTable::expand() as it can do quickly, from the start, which may be nothing.
Expanded expand_symbols(const Symbols& symbols, std::span<const uint8_t> codes, uint8_t* out, uint8_t* lengths);

// Some of the 256 codes, arranged for looking bytes up in tables of 16.
struct CodeSet {
  std::array<uint8_t, 32> bits{};

  void add(uint8_t code) { bits[code / 128 * 16 + code % 16] |= 1 << code / 16 % 8; }
};

struct CodePattern {
  CodeSet alone;
  CodeSet first;
  CodeSet second;
};

// The place of the first code that is in `alone`, or is in `first` and comes before one in `second`. Where there is
// none, `count` or more. Loads up to ByteSource::kSlack bytes past the codes.
size_t find_codes(const CodePattern& pattern, const uint8_t* codes, size_t count);

// The rest read exactly `count` words, which is at least one.

// Undoes integers_to_doubles(). Returns false unless that would give every word back.
bool doubles_to_integers(const int64_t* words, uint32_t count, double divisor, int64_t* out);

Range range_of(const int64_t* words, uint32_t count);

}  // namespace colonnade::codec::kernels
