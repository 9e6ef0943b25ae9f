// The vocabulary that the encodings share with their users.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <stdexcept>
#include <string_view>

namespace colonnade::codec {

// A column is cut into vectors of this many rows. Only its last vector may be shorter.
inline constexpr uint32_t kVectorRows = 1024;

// What the encodings know about a column's type. Stored on disk: never renumbered or reused.
enum class ValueKind : uint8_t {
  kInteger = 1,  // A word: any by-value type, sign-extended to 64 bits.
  kFloat32 = 2,  // A word: the float's bits, sign-extended from 32.
  kFloat64 = 3,  // A word: the double's bits.
  kNumeric = 4,  // Bytes: a PostgreSQL numeric without its length header.
  kBytes = 5,    // Bytes: any other type, without a length header.
};

constexpr bool is_word(ValueKind kind) { return kind <= ValueKind::kFloat64; }

enum class ValueState : uint8_t {
  kPresent = 0,
  kNull = 1,
  // Bytes that stand for the value without being it: a TOAST pointer or a compressed datum, header included.
  // Bounds, bloom filters and dictionary codes say nothing about such a value.
  kOpaque = 2,
};

struct Value {
  ValueState state = ValueState::kNull;
  int64_t word = 0;
  std::string_view bytes;
};

// How a vector's values are cheapest to take.
enum class VectorForm : uint8_t {
  kWords,   // Integers and floats: the words are the values.
  kScaled,  // Numerics, all finite and displayed with `scale` digits: a word is the value times 10^scale.
  kCodes,   // Bytes or numerics: a word is an index into the segment's dictionary, whose entries are distinct.
  kBytes,   // There are no words.
};

// The greatest scale of a vector in the form kScaled.
inline constexpr int kMaxScale = 18;

// One bit for each row of a vector, row 0 in the lowest bit.
struct RowMask {
  static constexpr uint32_t kWords = kVectorRows / 64;
  std::array<uint64_t, kWords> words{};

  static RowMask of_range(uint32_t first, uint32_t end) {
    const auto bits_before = [](uint32_t row, uint32_t word) {
      const uint32_t count = row - std::min(row, 64 * word);
      return count >= 64 ? UINT64_MAX : (uint64_t{1} << count) - 1;
    };
    RowMask mask;
    mask.words.fill(UINT64_MAX);
    for (uint32_t word = 0; end - first < kVectorRows && word < kWords; ++word)
      mask.words[word] = bits_before(end, word) & ~bits_before(first, word);
    return mask;
  }

  bool test(uint32_t row) const { return (words[row / 64] >> (row % 64) & 1) != 0; }
  void set(uint32_t row) { words[row / 64] |= uint64_t{1} << (row % 64); }
  void reset(uint32_t row) { words[row / 64] &= ~(uint64_t{1} << (row % 64)); }
};

// The first eight bytes, padded with zeros, as a number that orders as they do.
uint64_t byte_prefix(std::string_view bytes);

// Stored bytes break the format.
struct CorruptData : std::runtime_error {
  using std::runtime_error::runtime_error;
};

}  // namespace colonnade::codec
