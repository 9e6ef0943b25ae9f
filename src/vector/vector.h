// The values of one column or expression for a number of rows.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "codec/value.h"
#include "vector/arena.h"
#include "vector/value_type.h"

namespace colonnade {

// The most rows that operators pass to each other at once.
inline constexpr uint32_t kBatchRows = codec::kVectorRows;

enum class Form : uint8_t {
  kWords,   // `words` are the values.
  kScaled,  // `words` are finite numerics times 10^scale.
  kCodes,   // `words` index `bytes`. Two codes may stand for equal values. Never for numerics.
  kBytes,   // `bytes` are the values.
  kWide,    // wide_words() are finite numerics, each at its display scale. Only for those who ask for it.
};

struct Bounds {
  int64_t min = 0;
  int64_t max = 0;
};

// A view: the arrays belong to an arena, a store or a reader. A NULL row has a word within the bounds, and bytes that
// are safe to read but mean nothing.
struct Vector {
  uint32_t size = 0;
  Form form = Form::kWords;
  uint8_t scale = 0;
  bool constant = false;  // All rows are alike, also in being NULL.
  bool bounded = false;   // `bounds` hold for the words, though they need not be tight. Always so for codes.
  Bounds bounds;
  uint64_t dictionary = 0;  // Codes mean the same in all vectors that have the same number here.

  const int64_t* words = nullptr;
  const std::string_view* bytes = nullptr;
  // A byte for each row, or null where it would be 0 for all.
  const uint8_t* nulls = nullptr;
  const uint8_t* opaque = nullptr;  // The bytes are a whole TOAST pointer or compressed datum.
  // For scaled numerics: the digits that each shows after the point, or null where all show `scale` digits.
  const uint8_t* display_scales = nullptr;

  bool has_words() const { return form < Form::kBytes; }
  bool is_null(size_t row) const { return nulls != nullptr && nulls[row] != 0; }
  bool is_opaque(size_t row) const { return opaque != nullptr && opaque[row] != 0; }
  const double* reals() const { return reinterpret_cast<const double*>(words); }
  const __int128* wide_words() const { return reinterpret_cast<const __int128*>(words); }
  std::string_view bytes_at(size_t row) const { return bytes[form == Form::kCodes ? words[row] : row]; }
  uint8_t display_scale(size_t row) const { return display_scales != nullptr ? display_scales[row] : scale; }

  // For a loop that is about to read the bytes of this row and the next ones, which may lie anywhere.
  void prefetch_ahead_of(size_t row) const {
    constexpr size_t kDistance = 12;
    if (bytes == nullptr || row + 2 * kDistance >= size) return;
    if (form == Form::kCodes) __builtin_prefetch(&bytes[words[row + 2 * kDistance]]);
    const std::string_view value = bytes_at(row + kDistance);
    __builtin_prefetch(value.data());
    __builtin_prefetch(value.data() + value.size());
  }

  Vector& within(Bounds known) {
    bounds = known;
    bounded = true;
    return *this;
  }

  static Vector of_words(const int64_t* words, uint32_t size) { return {.size = size, .words = words}; }
  static Vector of_reals(const double* reals, uint32_t size) {
    return of_words(reinterpret_cast<const int64_t*>(reals), size);
  }
  static Vector of_booleans(const int64_t* words, uint32_t size) { return of_words(words, size).within({0, 1}); }
  static Vector of_bytes(const std::string_view* bytes, uint32_t size) {
    return {.size = size, .form = Form::kBytes, .bytes = bytes};
  }
};

// Some rows of a vector or batch, in ascending order. A row may be repeated.
struct Rows {
  const uint16_t* positions = nullptr;  // Null for all rows.
  uint32_t size = 0;

  static Rows all(uint32_t size) { return {nullptr, size}; }
  bool is_all() const { return positions == nullptr; }
  uint32_t operator[](size_t index) const { return is_all() ? index : positions[index]; }
};

// The rows that `inner` picks from those that `outer` picked.
Rows compose(Rows outer, Rows inner, Arena& arena);

// For bytes that are followed by slack, as in a vector. Short ones take no call and no unpredictable branch.
inline bool same_bytes(std::string_view a, std::string_view b) {
  if (a.size() > sizeof(uint64_t) - 1) return a == b;
  uint64_t left = 0;
  uint64_t right = 0;
  std::memcpy(&left, a.data(), sizeof left);
  std::memcpy(&right, b.data(), sizeof right);
  return (((left ^ right) & ((uint64_t{1} << 8 * a.size()) - 1)) | (a.size() ^ b.size())) == 0;
}

// The value of a type of fixed length.
template <class T>
T from_bytes(std::string_view bytes) {
  T value{};
  bytes.copy(reinterpret_cast<char*>(&value), sizeof value);
  return value;
}

template <class T>
std::string_view bytes_of(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

std::span<const uint32_t> consecutive(uint32_t first, uint32_t count, Arena& arena);

template <class T, class Index>
T* pick(const T* values, const Index* indexes, size_t count, Arena& arena) {
  T* __restrict picked = arena.array<T>(count);
#pragma GCC unroll 4
  for (size_t i = 0; i < count; ++i) picked[i] = values[indexes[i]];
  return picked;
}

Vector gather(const Vector& vector, Rows rows, Arena& arena);
Vector gather(const Vector& vector, std::span<const uint32_t> rows, Arena& arena);
std::span<const Vector> gather_all(std::span<const Vector> vectors, Rows rows, Arena& arena);
// So many rows from `first` on, in the same memory. Not for the form kWide.
Vector slice_of(Vector vector, uint32_t first, uint32_t size);
std::span<const Vector> slice_all(std::span<const Vector> vectors, uint32_t first, uint32_t size, Arena& arena);
// The vector's first row, `size` times.
Vector repeat(const Vector& vector, uint32_t size, Arena& arena);
Vector all_null(const ValueType& type, uint32_t size, Arena& arena);
// The same values in the arena's memory, without codes.
Vector copy_of(const Vector& vector, Arena& arena);
// Turns codes into bytes.
Vector without_codes(const Vector& vector, Arena& arena);
// The same, with NULL also in the rows that `flags` marks.
Vector with_nulls(Vector vector, const uint8_t* flags, Arena& arena);
// The known bounds, or else the measured ones.
Bounds bounds_of(const Vector& vector);
// Flags the rows that either array flags. Each may be null.
const uint8_t* either(const uint8_t* a, const uint8_t* b, uint32_t size, Arena& arena);
// Flags the rows where one of some vectors is NULL.
const uint8_t* any_null(std::span<const Vector> vectors, Arena& arena);
// A number for Vector::dictionary that no other dictionary of this process has.
uint64_t new_dictionary();

}  // namespace colonnade
