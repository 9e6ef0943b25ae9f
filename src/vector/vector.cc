#include "vector/vector.h"

#include <array>
#include <bit>
#include <numeric>

#include "vector/simd.h"

namespace colonnade {
namespace {

template <class T>
T* pick_rows(const T* values, const uint32_t* rows, uint32_t count, Arena& arena) {
  return pick(values, rows, count, arena);
}

// Where few rows are left out, most blocks of rows are consecutive and are copied whole.
template <class T>
T* pick_rows(const T* values, const uint16_t* rows, uint32_t count, Arena& arena) {
  constexpr uint32_t kBlock = 8;
  constexpr uint32_t kRowsPerHole = 32;
  if (count < kRowsPerHole || static_cast<uint32_t>(rows[count - 1] - rows[0] + 1) - count > count / kRowsPerHole)
    return pick(values, rows, count, arena);
  using Block [[gnu::vector_size(kBlock * sizeof(uint16_t))]] = uint16_t;
  T* __restrict picked = arena.array<T>(count);
  uint32_t i = 0;
  for (; i + kBlock <= count; i += kBlock) {
    const auto consecutive = std::bit_cast<std::array<uint16_t, kBlock>>(Block{0, 1, 2, 3, 4, 5, 6, 7} + rows[i]);
    if (std::memcmp(rows + i, consecutive.data(), sizeof consecutive) == 0) {
      std::memcpy(picked + i, values + rows[i], kBlock * sizeof(T));
    } else {
      for (uint32_t row = i; row < i + kBlock; ++row) picked[row] = values[rows[row]];
    }
  }
  for (; i < count; ++i) picked[i] = values[rows[i]];
  return picked;
}

template <class Index>
Vector gather_by(const Vector& vector, const Index* rows, uint32_t count, Arena& arena) {
  Vector result = vector;
  result.size = count;
  if (vector.constant && count <= vector.size) return result;
  if (vector.has_words()) {
    result.words = pick_rows(vector.words, rows, count, arena);
  } else if (vector.form == Form::kWide) {
    result.words = reinterpret_cast<const int64_t*>(pick(vector.wide_words(), rows, count, arena));
  } else {
    result.bytes = pick_rows(vector.bytes, rows, count, arena);
  }
  for (const uint8_t** flags : {&result.nulls, &result.opaque, &result.display_scales}) {
    if (*flags != nullptr) *flags = pick_rows(*flags, rows, count, arena);
  }
  return result;
}

}  // namespace

Rows compose(Rows outer, Rows inner, Arena& arena) {
  if (outer.is_all()) return inner;
  if (inner.is_all()) return outer;
  return {pick(outer.positions, inner.positions, inner.size, arena), inner.size};
}

std::span<const uint32_t> consecutive(uint32_t first, uint32_t count, Arena& arena) {
  auto* numbers = arena.array<uint32_t>(count);
  std::iota(numbers, numbers + count, first);
  return {numbers, count};
}

Vector gather(const Vector& vector, Rows rows, Arena& arena) {
  return rows.is_all() ? vector : gather_by(vector, rows.positions, rows.size, arena);
}

Vector gather(const Vector& vector, std::span<const uint32_t> rows, Arena& arena) {
  return gather_by(vector, rows.data(), rows.size(), arena);
}

std::span<const Vector> gather_all(std::span<const Vector> vectors, Rows rows, Arena& arena) {
  auto* picked = arena.array<Vector>(vectors.size());
  for (size_t i = 0; i < vectors.size(); ++i) picked[i] = gather(vectors[i], rows, arena);
  return {picked, vectors.size()};
}

Vector repeat(const Vector& vector, uint32_t size, Arena& arena) {
  Vector result = vector;
  result.size = size;
  result.constant = true;
  if (vector.has_words()) {
    result.within({vector.words[0], vector.words[0]}).words = arena.filled(size, vector.words[0]);
  } else {
    result.bytes = arena.filled(size, vector.bytes[0]);
  }
  for (const uint8_t** flags : {&result.nulls, &result.opaque, &result.display_scales}) {
    if (*flags != nullptr) *flags = arena.filled(size, **flags);
  }
  return result;
}

// A batch's worth takes no memory, so that an expression that has run out of it can still give that.
Vector all_null(const ValueType& type, uint32_t size, Arena& arena) {
  static const std::vector<int64_t> kZeros(kBatchRows + kSlack);
  static const std::vector<uint8_t> kOnes(kBatchRows + kSlack, 1);
  static const std::vector<std::string_view> kEmpty(kBatchRows + kSlack, bytes_of(kZeros[0]).substr(0, 0));
  const auto filled = [&](const auto& shared) {
    return size <= kBatchRows ? shared.data() : arena.filled(size, shared[0]);
  };
  Vector result = type.physical == PhysicalType::kBytes ? Vector::of_bytes(filled(kEmpty), size)
                                                        : Vector::of_words(filled(kZeros), size).within({0, 0});
  if (type.physical == PhysicalType::kNumeric) result.form = Form::kScaled;
  result.nulls = filled(kOnes);
  result.constant = true;
  return result;
}

Vector slice_of(Vector vector, uint32_t first, uint32_t size) {
  if (vector.size == 0) return vector;
  vector.size = size;
  if (vector.has_words()) vector.words += first;
  if (vector.form == Form::kBytes) vector.bytes += first;
  for (const uint8_t** flags : {&vector.nulls, &vector.opaque, &vector.display_scales}) {
    if (*flags != nullptr) *flags += first;
  }
  return vector;
}

std::span<const Vector> slice_all(std::span<const Vector> vectors, uint32_t first, uint32_t size, Arena& arena) {
  const std::span slices(arena.array<Vector>(vectors.size()), vectors.size());
  for (size_t i = 0; i < vectors.size(); ++i) slices[i] = slice_of(vectors[i], first, size);
  return slices;
}

Vector without_codes(const Vector& vector, Arena& arena) {
  if (vector.form != Form::kCodes) return vector;
  Vector result = Vector::of_bytes(pick(vector.bytes, vector.words, vector.size, arena), vector.size);
  result.nulls = vector.nulls;
  result.constant = vector.constant;
  return result;
}

Vector copy_of(const Vector& vector, Arena& arena) {
  const auto copy = [&]<class T>(const T* values) {
    return std::copy_n(values, vector.size, arena.array<T>(vector.size)) - vector.size;
  };
  Vector result = without_codes(vector, arena);
  if (result.has_words()) {
    result.words = copy(result.words);
  } else {
    std::string_view* bytes = copy(result.bytes);
    for (uint32_t row = 0; row < vector.size; ++row)
      bytes[row] = arena.copy(vector.is_null(row) ? std::string_view() : bytes[row]);
    result.bytes = bytes;
  }
  for (const uint8_t** flags : {&result.nulls, &result.opaque, &result.display_scales}) {
    if (*flags != nullptr) *flags = copy(*flags);
  }
  return result;
}

Vector with_nulls(Vector vector, const uint8_t* flags, Arena& arena) {
  if (flags == nullptr || std::memchr(flags, 1, vector.size) == nullptr) return vector;
  vector.nulls = either(vector.nulls, flags, vector.size, arena);
  vector.constant = false;
  return vector;
}

Bounds bounds_of(const Vector& vector) {
  if (vector.bounded) return vector.bounds;
  const auto [min, max] = simd::min_max(vector.words, vector.size);
  return {min, max};
}

const uint8_t* either(const uint8_t* a, const uint8_t* b, uint32_t size, Arena& arena) {
  if (a == nullptr || a == b) return b;
  if (b == nullptr) return a;
  auto* __restrict flags = arena.array<uint8_t>(size);
  for (uint32_t row = 0; row < size; ++row) flags[row] = a[row] | b[row];
  return flags;
}

const uint8_t* any_null(std::span<const Vector> vectors, Arena& arena) {
  const uint8_t* nulls = nullptr;
  for (const Vector& vector : vectors) nulls = either(nulls, vector.nulls, vector.size, arena);
  return nulls;
}

uint64_t new_dictionary() {
  static uint64_t last = 0;
  return ++last;
}

}  // namespace colonnade
