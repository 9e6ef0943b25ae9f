#include "codec/column_builder.h"

#include <gtest/gtest.h>

#include "codec/write/interruption.h"
#include "segment_check.h"
#include "shapes.h"

namespace colonnade::codec {
namespace {

constexpr uint32_t kRows = 1500;

std::vector<uint8_t> encoded(const ColumnBuilder& builder) {
  std::vector<uint8_t> segment;
  builder.encode(segment);
  return segment;
}

// What a NULL row holds is never looked at.
struct TestRows {
  std::vector<int64_t> words;
  std::vector<uint8_t> nulls;
  std::vector<Cell> cells;

  explicit TestRows(std::string_view shape) : cells(make_cells(shape_named(shape), kRows, Gaps::kSomeNulls)) {
    for (const Cell& cell : cells) {
      nulls.push_back(cell.state == ValueState::kNull ? 7 : 0);
      words.push_back(nulls.back() != 0 ? INT32_MIN : cell.word);
    }
  }

  void turn_into_bytes(const std::function<std::string(int64_t)>& bytes_of) {
    for (Cell& cell : cells) {
      if (cell.state == ValueState::kPresent) cell = {.bytes = bytes_of(cell.word)};
    }
  }
};

TEST(ColumnBuilder, CanBeInterruptedAfterEachBlock) {
  constexpr int kBlocks = 64;
  ColumnBuilder builder(ValueKind::kBytes, {.forced_encoding = EncodingId::kZstd});
  for (int row = 0; row < kBlocks; ++row) builder.append_bytes(std::string(8192, char(row)));
  static int checks = 0;
  interruption_check = [] { ++checks; };
  const std::vector<uint8_t> whole = encoded(builder);
  EXPECT_GE(checks, kBlocks);

  checks /= 2;
  interruption_check = [] {
    if (--checks == 0) throw std::runtime_error("cancelled");
  };
  EXPECT_THROW(encoded(builder), std::runtime_error);
  interruption_check = nullptr;
  EXPECT_EQ(encoded(builder), whole);
}

TEST(ColumnBuilder, AppendsWordsInBatches) {
  const TestRows batch("small");
  ColumnBuilder builder(ValueKind::kInteger, {});
  builder.append_words(std::span(batch.words).first(100), batch.nulls.data());
  builder.append_words(std::span(batch.words).subspan(100), batch.nulls.data() + 100);
  expect_segment_holds(encoded(builder), ValueKind::kInteger, batch.cells);
}

TEST(ColumnBuilder, AppendsScaledNumerics) {
  for (const int scale : {0, 3, kMaxScale, kMaxScale + 1, 300}) {
    TestRows batch("small");
    batch.turn_into_bytes([&](int64_t word) { return numeric_bytes(word, scale); });
    ColumnBuilder builder(ValueKind::kNumeric, {});
    builder.append_scaled(batch.words, scale, batch.nulls.data());
    expect_segment_holds(encoded(builder), ValueKind::kNumeric, batch.cells);
  }
}

TEST(ColumnBuilder, AppendsStringsInBatches) {
  const TestRows batch("binary");
  std::vector<std::string_view> strings;
  strings.reserve(batch.cells.size());
  for (const Cell& cell : batch.cells) strings.emplace_back(cell.bytes);
  ColumnBuilder builder(ValueKind::kBytes, {});
  builder.append_strings(strings, batch.nulls.data());
  expect_segment_holds(encoded(builder), ValueKind::kBytes, batch.cells);
}

TEST(ColumnBuilder, AppendsCodesOfADictionaryWithRepeatsAndUnusedEntries) {
  const std::vector<std::string_view> names{"air", "", "air", "a longer name than most"};
  for (const size_t entries : {1000, 100'000}) {
    std::vector<std::string_view> dictionary(entries, "unused");
    for (size_t code = 0; code < 1000; ++code) dictionary[code] = names[code % names.size()];
    TestRows batch("sawtooth");
    batch.turn_into_bytes([&](int64_t code) { return std::string(dictionary[code]); });
    ColumnBuilder builder(ValueKind::kBytes, {});
    builder.append_coded(dictionary, batch.words, batch.nulls.data());
    expect_segment_holds(encoded(builder), ValueKind::kBytes, batch.cells);
  }
}

TEST(ColumnBuilder, EncodesAgainAndAfterClearing) {
  ColumnBuilder builder(ValueKind::kBytes, {});
  for (int row = 0; row < 20000; ++row) builder.append_bytes(std::to_string(row) + " of many");
  builder.append_null();
  builder.append_opaque("pointer");
  const std::vector<uint8_t> first = encoded(builder);
  std::vector<uint8_t> appended{42};
  builder.encode(appended);
  EXPECT_TRUE(std::ranges::equal(std::span(appended).subspan(1), first));

  builder.clear();
  EXPECT_EQ(builder.rows(), 0);
  EXPECT_EQ(builder.memory_bytes(), 0);
  const std::vector<Cell> cells = make_cells(shape_named("tags"), 30000);
  for (const Cell& cell : cells) builder.append_bytes(cell.bytes);
  EXPECT_EQ(encoded(builder), encode_cells(ValueKind::kBytes, cells));
}

TEST(ColumnBuilder, KeepsARepeatedStringOnce) {
  ColumnBuilder builder(ValueKind::kBytes, {});
  const std::string text(100, 'x');
  builder.append_bytes(text);
  EXPECT_LT(builder.memory_bytes(), 300);
  for (int row = 1; row < 10000; ++row) builder.append_bytes(text);
  EXPECT_LT(builder.memory_bytes(), 5 * 10000);
}

TEST(ColumnBuilder, RoundTripsLargeSegments) {
  for (const auto* name : {"cycle", "few_wide"}) {
    const Shape& shape = shape_named(name);
    const std::vector<Cell> cells = make_cells(shape, 100'000, Gaps::kNullsAndOpaque);
    expect_segment_holds(encode_cells(shape.kind, cells), shape.kind, cells);
  }
}

}  // namespace
}  // namespace colonnade::codec
