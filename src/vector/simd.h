// Loops over words, compiled for each instruction set and chosen at run time.
//
// They work on whole registers, so inputs may be read and outputs written past `size`, to the next multiple of 64
// bytes. Integer arithmetic wraps. Doubles compare as in PostgreSQL: NaN equals NaN and is above all else.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>

namespace colonnade::simd {

enum class Test : uint8_t { kEqual, kNotEqual, kLess, kLessOrEqual };
enum class Operation : uint8_t { kAdd, kSubtract, kMultiply };

// Writes 1 or 0.
void compare(Test test, const int64_t* a, const int64_t* b, size_t size, int64_t* out);
void compare(Test test, const double* a, const double* b, size_t size, int64_t* out);

void calculate(Operation operation, const int64_t* a, const int64_t* b, size_t size, int64_t* out);
// False if a result is infinite or NaN.
bool calculate(Operation operation, const double* a, const double* b, size_t size, double* out);
// For values that all fit 32 bits, which most processors multiply much faster.
void multiply_narrow(const int64_t* a, const int64_t* b, size_t size, int64_t* out);

std::pair<int64_t, int64_t> min_max(const int64_t* words, size_t size);
int64_t sum(const int64_t* words, size_t size);

// out = out * stride + (word - base), in 32 bits.
void accumulate_offsets(const int64_t* words, int64_t base, uint32_t stride, size_t size, uint32_t* out);

// Mixes each word into its hash. Consecutive words get hashes that lie evenly apart.
void mix(const int64_t* words, size_t size, uint32_t* hashes);

// Sets a bit for each word that is not 0, and clears the rest of the last 64 bits.
void nonzero_bits(const int64_t* words, size_t size, uint64_t* bits);
// The same for the words from `least` to `greatest`.
void between_bits(const int64_t* words, size_t size, int64_t least, int64_t greatest, uint64_t* bits);

// The same for each number that equals `number`, or else that doesn't.
void equal_bits(const uint32_t* numbers, size_t size, uint32_t number, bool equal, uint64_t* bits);

// A bit for each integer from `least` to `greatest`, and a clear one after them. A block has 32 in its low half, and in
// its high half how many are set before it.
struct BitBlocks {
  const uint64_t* blocks;
  int64_t least;
  int64_t greatest;
};
// Fills in the high halves.
void count_bits(uint64_t* blocks, size_t size);
// As nonzero_bits(), for the words whose bits are set.
void test_bits(BitBlocks set, const int64_t* words, size_t size, uint64_t* bits);
// For those words, how many bits are set before theirs.
void rank_bits(BitBlocks set, const int64_t* words, size_t size, uint32_t absent, uint32_t* ranks);

void replace_flagged(const int64_t* words, const uint8_t* flags, int64_t replacement, size_t size, int64_t* out);

// The first place of a `needle` that is not empty, or npos. Loads up to 32 bytes past the end of `text`.
size_t find(std::string_view text, std::string_view needle);
// Sets a bit for each byte of `text` that is one of these. It loads as far, and writes whole words of `bits`.
void mark_bytes(std::string_view text, std::array<char, 5> wanted, uint64_t* bits);
// The bytes of UTF-8 that start no character. It loads as far.
size_t count_continuations(std::string_view text);

}  // namespace colonnade::simd
