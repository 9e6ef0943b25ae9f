#include "shapes.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <stdexcept>

#include "codec/column_builder.h"
#include "codec/numeric.h"

namespace colonnade::codec {
namespace {

int64_t below(Random& random, uint64_t end) { return static_cast<int64_t>(random() % end); }

// The same random number for the same key.
uint64_t scramble(uint64_t key) {
  key = (key + 1) * 0x9E3779B97F4A7C15;
  return (key ^ key >> 29) * 0xBF58476D1CE4E5B9;
}

template <class T, size_t kCount>
T one_of(Random& random, const std::array<T, kCount>& choices) {
  return choices[random() % kCount];
}

std::string letters(Random& random, std::string_view alphabet, size_t size) {
  std::string text(size, ' ');
  for (char& letter : text) letter = alphabet[random() % alphabet.size()];
  return text;
}

std::string hex(Random& random, size_t size) { return letters(random, "0123456789abcdef", size); }

std::string noise(Random& random, size_t size) {
  std::string bytes(size, ' ');
  for (char& byte : bytes) byte = static_cast<char>(random());
  return bytes;
}

std::string sentence(Random& random, int64_t words) {
  constexpr std::array kWords{"the ",   "column ", "of ",      "a ",     "table ", "is ",   "stored ", "with ",
                              "every ", "vector ", "quickly ", "naïve ", "and ",   "read ", "Pages, ", "42. "};
  std::string text;
  while (words-- > 0) text += one_of(random, kWords);
  return text;
}

std::string huge_numeric(Random& random) {
  std::array<char, kMaxNumericBytes> bytes{};
  const Int128 unscaled = Int128{static_cast<int64_t>(random())} * static_cast<int64_t>(random() >> 8);
  return {bytes.data(), write_numeric(unscaled, static_cast<int>(below(random, 80)), bytes.data())};
}

Cell cell(int64_t word) { return {.word = word}; }
Cell cell(uint64_t word) { return {.word = static_cast<int64_t>(word)}; }
Cell cell(double value) { return {.word = std::bit_cast<int64_t>(value)}; }
Cell cell(float value) { return {.word = std::bit_cast<int32_t>(value)}; }
Cell cell(std::string bytes) { return {.bytes = std::move(bytes)}; }

template <class Float>
Float special_float(Random& random) {
  using Limits = std::numeric_limits<Float>;
  return one_of(
      random, std::array<Float, 10>{Limits::quiet_NaN(), -Limits::quiet_NaN(), Limits::infinity(), -Limits::infinity(),
                                    Limits::max(), Limits::lowest(), Limits::denorm_min(), -0.0, 0.0, 1e18});
}

void add_integers(std::vector<Shape>& all) {
  const auto add = [&](std::string_view name, const auto& make) { all.push_back({name, ValueKind::kInteger, make}); };
  add("constant", [](int64_t, Random&) { return cell(int64_t{-7}); });
  add("booleans", [](int64_t, Random& r) { return cell(below(r, 2)); });
  add("small", [](int64_t, Random& r) { return cell(below(r, 1000) - 500); });
  add("any_width", [](int64_t row, Random& r) { return cell(r() >> scramble(row / kVectorRows) % 64); });
  add("random", [](int64_t, Random& r) { return cell(r()); });
  add("extremes",
      [](int64_t, Random& r) { return cell(one_of(r, std::array<int64_t, 4>{INT64_MIN, INT64_MAX, 0, -1})); });
  add("both_ends", [](int64_t, Random& r) { return cell(one_of(r, std::array{INT64_MIN, INT64_MAX})); });
  add("serial", [](int64_t row, Random&) { return cell(row + 1); });
  add("descending", [](int64_t row, Random& r) { return cell(-1000 * row + below(r, 10)); });
  add("wrapping", [](int64_t row, Random&) { return cell(uint64_t{INT64_MAX} - 1500 + 3 * row); });
  add("sawtooth", [](int64_t row, Random&) { return cell(row % 1000); });
  add("minutes", [](int64_t, Random& r) { return cell(820'000'000'000'000 + below(r, 500) * 60'000'000); });
  add("lines_of_orders", [](int64_t row, Random&) { return cell((row + 1) / 4); });
  add("ticks", [](int64_t row, Random&) {
    return cell((row + 700) / int64_t(1 + scramble(row / kVectorRows) % 1100) * 10'000'000);
  });
  add("long_runs", [](int64_t row, Random&) { return cell(scramble(row / 300)); });
  add("short_runs", [](int64_t row, Random&) { return cell(scramble(row / 3)); });
  add("outliers", [](int64_t, Random& r) { return below(r, 50) == 0 ? cell(r()) : cell(below(r, 16)); });
  add("mostly_zero", [](int64_t, Random& r) { return cell(below(r, 100) == 0 ? below(r, 255) : 0); });
  add("walk", [](int64_t row, Random& r) { return cell(std::lround(1e6 * std::sin(double(row) / 90)) + below(r, 9)); });
  add("few_wide", [](int64_t, Random& r) { return cell(scramble(below(r, 20))); });
}

void add_floats(std::vector<Shape>& all) {
  const auto add64 = [&](std::string_view name, const auto& make) { all.push_back({name, ValueKind::kFloat64, make}); };
  const auto add32 = [&](std::string_view name, const auto& make) { all.push_back({name, ValueKind::kFloat32, make}); };
  add64("whole_doubles", [](int64_t, Random& r) { return cell(double(below(r, 100))); });
  add64("prices", [](int64_t, Random& r) { return cell(double(below(r, 100000) - 500) / 100); });
  add64("quarters", [](int64_t row, Random&) { return cell(double(row) * 0.25); });
  add64("double_bits", [](int64_t, Random& r) { return cell(r()); });
  add64("roots", [](int64_t, Random& r) { return cell(std::sqrt(double(below(r, 30)))); });
  add64("special_doubles", [](int64_t, Random& r) {
    return cell(below(r, 20) == 0 ? special_float<double>(r) : double(below(r, 1000)) / 10);
  });
  add32("readings", [](int64_t, Random& r) { return cell(float(double(below(r, 9000) - 4000) / 100)); });
  add32("float_bits", [](int64_t, Random& r) { return cell(int64_t{static_cast<int32_t>(r())}); });
  add32("special_floats", [](int64_t, Random& r) {
    return cell(below(r, 20) == 0 ? special_float<float>(r) : float(below(r, 1000)) / 10);
  });
}

void add_numerics(std::vector<Shape>& all) {
  const auto add = [&](std::string_view name, const auto& make) { all.push_back({name, ValueKind::kNumeric, make}); };
  const std::string not_a_number("\x00\xC0", 2);
  add("money", [](int64_t, Random& r) { return cell(numeric_bytes(below(r, 100000) - 100, 2)); });
  add("wide_numerics", [](int64_t, Random& r) { return cell(numeric_bytes(static_cast<int64_t>(r()), 18)); });
  add("mixed_scales", [](int64_t, Random& r) { return cell(numeric_bytes(below(r, 1000), int(below(r, 22)))); });
  add("rare_nan", [=](int64_t, Random& r) { return cell(below(r, 900) == 0 ? not_a_number : numeric_bytes(15, 1)); });
  add("huge_numerics", [](int64_t, Random& r) { return cell(huge_numeric(r)); });
}

void add_bytes(std::vector<Shape>& all) {
  const auto add = [&](std::string_view name, const auto& make) { all.push_back({name, ValueKind::kBytes, make}); };
  add("empty", [](int64_t, Random&) { return cell(std::string()); });
  add("constant_text", [](int64_t, Random&) { return cell(std::string("abcdefgh")); });
  add("zeros", [](int64_t, Random& r) { return cell(std::string(below(r, 12), '\0')); });
  add("tags", [](int64_t, Random& r) { return cell("region_" + std::to_string(below(r, 9))); });
  add("cycle",
      [](int64_t row, Random&) { return cell("item " + std::to_string(row % 20000) + "/" + char('a' + row % 5)); });
  add("identifiers", [](int64_t row, Random&) { return cell("s" + std::to_string(row)); });
  add("padded", [](int64_t, Random& r) { return cell("INV-0" + letters(r, "0123456789", 7) + ".pdf"); });
  add("digits", [](int64_t, Random& r) { return cell(letters(r, "0019", below(r, 24))); });
  add("hashes", [](int64_t, Random& r) { return cell(hex(r, 32)); });
  add("uuids", [](int64_t, Random& r) { return cell(noise(r, 16)); });
  add("binary", [](int64_t, Random& r) { return cell(noise(r, below(r, 40))); });
  add("prose", [](int64_t, Random& r) { return cell(sentence(r, below(r, 12))); });
  add("escapes",
      [](int64_t, Random& r) { return cell(sentence(r, 3) + std::string(below(r, 3), '\xFF') + noise(r, 1)); });
  add("mostly_empty", [](int64_t, Random& r) { return cell(below(r, 8) == 0 ? "how to " + hex(r, 9) : ""); });
  add("rare_long", [](int64_t, Random& r) { return cell(sentence(r, below(r, 200) == 0 ? 1500 : 1)); });
  add("repeats", [](int64_t, Random& r) {
    const std::string part = hex(r, 32);
    return cell(part + part + part + part + part + part);
  });
}

ValueState state_of(Gaps gaps, ValueKind kind, uint32_t row, Random& random) {
  const auto null_if = [](bool null) { return null ? ValueState::kNull : ValueState::kPresent; };
  switch (gaps) {
    case Gaps::kNone: return ValueState::kPresent;
    case Gaps::kSomeNulls: return null_if(row == 0 || below(random, 10) == 0);
    case Gaps::kMostlyNulls: return null_if(below(random, 50) != 0);
    case Gaps::kNullVectors: return null_if(row / kVectorRows % 2 == 0);
    case Gaps::kAllNulls: return ValueState::kNull;
    case Gaps::kNullsAndOpaque: break;
  }
  if (!is_word(kind) && row / kVectorRows % 2 == 0 && below(random, 30) == 0) return ValueState::kOpaque;
  return null_if(below(random, 10) == 0);
}

}  // namespace

std::string numeric_bytes(int64_t unscaled, int scale) {
  std::array<char, kMaxNumericBytes> bytes{};
  return {bytes.data(), write_numeric(unscaled, scale, bytes.data())};
}

std::span<const Shape> shapes() {
  static const std::vector<Shape> all = [] {
    std::vector<Shape> list;
    for (const auto add : {add_integers, add_floats, add_numerics, add_bytes}) add(list);
    return list;
  }();
  return all;
}

const Shape& shape_named(std::string_view name) {
  const auto found = std::ranges::find(shapes(), name, &Shape::name);
  if (found == shapes().end()) throw std::invalid_argument("no such shape");
  return *found;
}

std::vector<Cell> make_cells(const Shape& shape, uint32_t rows, Gaps gaps, uint64_t seed) {
  Random random(seed);
  std::vector<Cell> cells;
  for (uint32_t row = 0; row < rows; ++row) {
    const ValueState state = state_of(gaps, shape.kind, row, random);
    if (state == ValueState::kPresent) {
      cells.push_back(shape.cell(row, random));
    } else {
      cells.push_back({.state = state, .bytes = state == ValueState::kOpaque ? noise(random, 18) : ""});
    }
  }
  return cells;
}

std::vector<uint8_t> encode_cells(ValueKind kind, std::span<const Cell> cells, const EncodeOptions& options) {
  EncodeOptions with_sums = options;
  with_sums.keeps_sums = kind == ValueKind::kInteger || kind == ValueKind::kNumeric;
  ColumnBuilder builder(kind, with_sums);
  for (const Cell& cell : cells) {
    if (cell.state == ValueState::kNull) {
      builder.append_null();
    } else if (cell.state == ValueState::kOpaque) {
      builder.append_opaque(cell.bytes);
    } else if (is_word(kind)) {
      builder.append_word(cell.word);
    } else {
      builder.append_bytes(cell.bytes);
    }
  }
  std::vector<uint8_t> segment;
  builder.encode(segment);
  return segment;
}

}  // namespace colonnade::codec
