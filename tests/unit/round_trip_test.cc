// Every shape reads back unchanged, whatever the encoding, the layout and the options.
#include <gtest/gtest.h>

#include "codec/column_reader.h"
#include "codec/encoding.h"
#include "codec/integer/layout.h"
#include "segment_check.h"
#include "shapes.h"
#include "strict_source.h"

namespace colonnade::codec {
namespace {

constexpr uint32_t kRows = 2 * kVectorRows + 77;

class RoundTrip : public testing::TestWithParam<size_t> {
 protected:
  static const Shape& shape() { return shapes()[GetParam()]; }

  void check(uint32_t rows, Gaps gaps, const EncodeOptions& options = {}) {
    SCOPED_TRACE(std::to_string(rows) + " rows, gaps " + std::to_string(static_cast<int>(gaps)));
    const std::vector<Cell> cells = make_cells(shape(), rows, gaps, ++seed_);
    expect_segment_holds(encode_cells(shape().kind, cells, options), shape().kind, cells);
  }

 private:
  uint64_t seed_ = 0;
};

TEST_P(RoundTrip, AtEverySize) {
  for (const uint32_t rows : {0, 1, 2, 7, 33, 65, 1023, 1024, 1025, 12000}) check(rows, Gaps::kNone);
}

TEST_P(RoundTrip, WithNullsAndOpaqueValues) {
  for (const Gaps gaps :
       {Gaps::kSomeNulls, Gaps::kMostlyNulls, Gaps::kNullVectors, Gaps::kAllNulls, Gaps::kNullsAndOpaque}) {
    for (const uint32_t rows : {1U, 100U, kRows}) check(rows, gaps);
  }
}

TEST_P(RoundTrip, SumsOfSeveralVectorsAddUp) {
  const std::vector<uint8_t> segment = encode_cells(shape().kind, make_cells(shape(), kRows, Gaps::kSomeNulls, 1), {});
  StrictSource source(segment);
  ColumnReader reader;
  reader.open(source, 0, segment.size());
  const Totals all = reader.totals(0, 3);
  const Totals first = reader.totals(0, 1);
  const Totals rest = reader.totals(1, 2);
  EXPECT_EQ(all.nulls, first.nulls + rest.nulls);
  EXPECT_TRUE(all.sum.has_value() || shape().kind != ValueKind::kInteger);
  EXPECT_TRUE(!all.sum || all.sum == first.sum.value_or(0) + rest.sum.value_or(0));
}

TEST_P(RoundTrip, InEveryEncoding) {
  for (const Encoding* encoding : kEncodings) {
    if (!can_hold(encoding->traits().input, shape().kind)) continue;
    SCOPED_TRACE(encoding->traits().name);
    const EncodeOptions options{.forced_encoding = encoding->traits().id};
    check(3, Gaps::kNone, options);
    for (const Gaps gaps : {Gaps::kNone, Gaps::kNullVectors, Gaps::kNullsAndOpaque}) check(kRows, gaps, options);
  }
}

TEST_P(RoundTrip, InEveryLayout) {
  for (const Layout* layout : kLayouts) {
    SCOPED_TRACE(layout->traits().name);
    const EncodeOptions options{.forced_layout = layout->traits().id};
    check(1, Gaps::kNone, options);
    check(kRows, Gaps::kSomeNulls, options);
  }
}

TEST_P(RoundTrip, WithEveryOption) {
  for (const EncodeOptions& options : std::initializer_list<EncodeOptions>{
           {.compression = Compression::kNone, .bloom = BloomMode::kOff},
           {.compression = Compression::kLz4, .compression_level = 9},
           {.compression_level = 7, .sample_rows = 0},
           {.effort = Effort::kFast, .bloom = BloomMode::kOn},
           {.sample_rows = 1, .bloom = BloomMode::kOn},
       }) {
    check(kRows, Gaps::kSomeNulls, options);
  }
}

INSTANTIATE_TEST_SUITE_P(Shapes, RoundTrip, testing::Range(size_t{0}, shapes().size()),
                         [](const auto& test) { return std::string(shapes()[test.param].name); });

}  // namespace
}  // namespace colonnade::codec
