#include "vector/scaled.h"

#include <functional>

#include "codec/numeric.h"

namespace colonnade {
namespace {

// Empty if a word overflows at the greatest of the scales.
std::optional<Vector> to_common_scale(const int64_t* words, const uint8_t* scales, const uint8_t* nulls, uint32_t size,
                                      Arena& arena) {
  uint8_t least = kMaxScale;
  uint8_t scale = 0;
  for (uint32_t row = 0; row < size; ++row) {
    const bool is_null = nulls != nullptr && nulls[row] != 0;
    least = std::min<uint8_t>(least, is_null ? kMaxScale : scales[row]);
    scale = std::max<uint8_t>(scale, is_null ? 0 : scales[row]);
  }
  Vector vector{.size = size, .form = Form::kScaled, .scale = scale, .words = words, .nulls = nulls};
  if (least >= scale) return vector;

  auto* common = arena.array<int64_t>(size);
  auto* display_scales = arena.array<uint8_t>(size);
  for (uint32_t row = 0; row < size; ++row) {
    display_scales[row] = vector.is_null(row) ? scale : scales[row];
    if (__builtin_mul_overflow(words[row], kPowersOfTen[scale - display_scales[row]], &common[row]))
      return std::nullopt;
  }
  vector.words = common;
  vector.display_scales = display_scales;
  return vector;
}

// A window or a join repeats a value for many rows.
bool repeats_last_row(const Vector& numerics, uint32_t row) {
  return row > 0 && !numerics.is_null(row - 1) && numerics.bytes[row].data() == numerics.bytes[row - 1].data();
}

// A fingerprint is the value times 10^20, modulo 2^64: five of PostgreSQL's digits of base 10,000.
constexpr int kFractionDigits = 5;
constexpr uint64_t kDigitBase = 10'000;

uint64_t fingerprint_of_bytes(std::string_view bytes) {
  const auto field = [&](size_t index) {
    uint16_t value = 0;
    if (bytes.size() >= 2 * index + 2) std::memcpy(&value, bytes.data() + 2 * index, sizeof value);
    return value;
  };
  // codec/numeric.cc describes the two forms of header.
  const uint16_t header = field(0);
  if (header >= 0xc000) return header;
  const bool is_short = header >= 0x8000;
  const size_t first = is_short ? 1 : 2;
  const int weight = is_short ? ((header & 0x7f) ^ 0x40) - 0x40 : static_cast<int16_t>(field(1));
  const int count = static_cast<int>(bytes.size() / 2 - first);
  if (count <= 0) return 0;
  if (weight >= kFractionDigits || count > weight + 1 + kFractionDigits) {
    return std::hash<std::string_view>()(bytes.substr(2 * first)) + weight;  // No scaled word equals it.
  }
  uint64_t value = 0;
  for (int digit = 0; digit < weight + 1 + kFractionDigits; ++digit) value = value * kDigitBase + field(first + digit);
  return (header & (is_short ? 0x2000 : 0x4000)) != 0 ? -value : value;
}

}  // namespace

Vector scaled_if_possible(const Vector& numerics, Arena& arena) {
  if (numerics.form == Form::kScaled || numerics.opaque != nullptr) return numerics;
  auto* words = arena.filled<int64_t>(numerics.size, 0);
  auto* scales = arena.filled<uint8_t>(numerics.size, 0);
  std::optional<codec::Scaled<int64_t>> value;
  for (uint32_t row = 0; row < numerics.size; ++row) {
    if (numerics.is_null(row)) continue;
    if (!repeats_last_row(numerics, row)) value = codec::numeric_to_int64(numerics.bytes[row]);
    if (!value || value->scale > kMaxScale) return numerics;
    words[row] = value->unscaled;
    scales[row] = value->scale;
  }
  return to_common_scale(words, scales, numerics.nulls, numerics.size, arena).value_or(numerics);
}

Vector from_mixed_scales(const int64_t* words, const uint8_t* scales, const uint8_t* nulls, uint32_t size,
                         Arena& arena) {
  if (const auto scaled = to_common_scale(words, scales, nulls, size, arena)) return *scaled;
  auto* bytes = arena.array<std::string_view>(size);
  for (uint32_t row = 0; row < size; ++row) bytes[row] = numeric_bytes(words[row], scales[row], arena);
  return {.size = size, .form = Form::kBytes, .bytes = bytes, .nulls = nulls};
}

std::optional<Vector> rescale(const Vector& scaled, int scale, Arena& arena) {
  if (scale == scaled.scale) return scaled;
  const int64_t factor = kPowersOfTen[scale - scaled.scale];
  Bounds bounds = bounds_of(scaled);
  if (__builtin_mul_overflow(bounds.min, factor, &bounds.min) ||
      __builtin_mul_overflow(bounds.max, factor, &bounds.max)) {
    return std::nullopt;
  }
  const uint32_t size = scaled.size;
  auto* __restrict words = arena.array<int64_t>(size);
  if (bounds.min == bounds.max) {
    std::fill_n(words, size, bounds.min);
  } else {
    for (uint32_t row = 0; row < size; ++row) words[row] = scaled.words[row] * factor;
  }
  Vector result = scaled;
  result.words = words;
  result.scale = scale;
  if (result.display_scales == nullptr) result.display_scales = arena.filled(size, scaled.scale);
  return result.within(bounds);
}

bool align_scales(Vector& a, Vector& b, Arena& arena) {
  if (a.form != Form::kScaled || b.form != Form::kScaled) return false;
  Vector& coarser = a.scale < b.scale ? a : b;
  const auto finer = rescale(coarser, std::max(a.scale, b.scale), arena);
  if (finer) coarser = *finer;
  return finer.has_value();
}

Vector narrowed(const Vector& vector, Arena& arena) {
  if (vector.form != Form::kWide) return vector;
  const __int128* wide = vector.wide_words();
  auto* words = arena.array<int64_t>(vector.size);
  auto* scales = arena.array<uint8_t>(vector.size);
  bool fits = true;
  for (uint32_t row = 0; row < vector.size; ++row) {
    words[row] = vector.is_null(row) ? 0 : static_cast<int64_t>(wide[row]);
    scales[row] = vector.is_null(row) ? 0 : vector.display_scale(row);
    fits &= vector.is_null(row) || (words[row] == wide[row] && scales[row] <= kMaxScale);
  }
  if (fits) return from_mixed_scales(words, scales, vector.nulls, vector.size, arena);
  auto* bytes = arena.array<std::string_view>(vector.size);
  for (uint32_t row = 0; row < vector.size; ++row) bytes[row] = numeric_bytes(wide[row], scales[row], arena);
  return {.size = vector.size, .form = Form::kBytes, .bytes = bytes, .nulls = vector.nulls};
}

std::optional<Vector> widened(const Vector& numbers, Arena& arena) {
  if (numbers.form == Form::kWide) return numbers;
  auto* __restrict words = arena.array<__int128>(numbers.size);
  Vector wide = wide_vector(words, numbers.size, numbers.scale, numbers.display_scales);
  wide.nulls = numbers.nulls;
  if (numbers.has_words() && numbers.display_scales == nullptr) {
    std::copy_n(numbers.words, numbers.size, words);
  } else if (numbers.has_words()) {
    for (uint32_t row = 0; row < numbers.size; ++row) words[row] = displayed_word(numbers, row);
  } else {
    auto* scales = arena.array<uint8_t>(numbers.size);
    wide.display_scales = scales;
    std::optional<codec::Scaled<__int128>> value;
    for (uint32_t row = 0; row < numbers.size; ++row) {
      if (numbers.is_null(row)) {
        value = {0, 0};
      } else if (!repeats_last_row(numbers, row)) {
        value = codec::numeric_to_int128(numbers.bytes[row]);
      }
      if (!value || value->scale > kMaxWideScale) return std::nullopt;
      words[row] = value->unscaled;
      scales[row] = value->scale;
    }
  }
  return wide;
}

uint64_t numeric_fingerprint(const Vector& numerics, size_t row) {
  if (numerics.form != Form::kScaled) return fingerprint_of_bytes(numerics.bytes[row]);
  static_assert(4 * kFractionDigits == kMaxScale + 2);
  return static_cast<uint64_t>(numerics.words[row]) * 100 * kPowersOfTen[kMaxScale - numerics.scale];
}

std::string_view numeric_bytes(__int128 value, int scale, Arena& arena) {
  std::array<char, codec::kMaxNumericBytes> bytes;
  return arena.copy({bytes.data(), codec::write_numeric(value, scale, bytes.data())});
}

std::string_view numeric_bytes(const Vector& scaled, size_t row, Arena& arena) {
  return numeric_bytes(displayed_word(scaled, row), scaled.display_scale(row), arena);
}

Vector as_bytes(const Vector& vector, Arena& arena) {
  if (vector.form != Form::kScaled) return without_codes(vector, arena);
  auto* bytes = arena.array<std::string_view>(vector.size);
  for (uint32_t row = 0; row < vector.size; ++row) bytes[row] = numeric_bytes(vector, row, arena);
  return {.size = vector.size, .form = Form::kBytes, .bytes = bytes, .nulls = vector.nulls};
}

}  // namespace colonnade
