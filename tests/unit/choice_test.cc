// Each shape gets the encoding that suits it, and the options change that as they say.
#include <gtest/gtest.h>

#include <array>

#include "codec/column_reader.h"
#include "codec/encoding.h"
#include "codec/integer/layout.h"
#include "shapes.h"
#include "strict_source.h"

namespace colonnade::codec {
namespace {

constexpr uint32_t kRows = 16 * kVectorRows;

class Encoded {
 public:
  explicit Encoded(std::string_view shape, const EncodeOptions& options = {}, uint32_t rows = kRows)
      : bytes_(encode_cells(shape_named(shape).kind, make_cells(shape_named(shape), rows), options)), source_(bytes_) {
    reader_.open(source_, 0, bytes_.size());
  }

  ColumnReader& reader() { return reader_; }
  std::string name() { return std::string(reader_.encoding_name(0)); }
  // Without the sums, which are the same whatever is chosen.
  size_t size() const {
    const auto header = load<SegmentHeader>(bytes_.data());
    return bytes_.size() - size_t{header.vectors()} * header.sum_bytes;
  }
  size_t views() const { return source_.views(); }
  bool has_bloom_filter() const { return load<SegmentHeader>(bytes_.data()).bloom_offset != bytes_.size(); }

 private:
  std::vector<uint8_t> bytes_;
  StrictSource source_;
  ColumnReader reader_;
};

TEST(Choice, SuitsTheShape) {
  struct Expected {
    std::string_view shape;
    std::string_view name;  // How it starts.
    double bytes_per_row;   // At most.
  };
  for (const Expected& expected : std::initializer_list<Expected>{
           {"constant", "constant", 0.06},
           {"small", "bit packing", 1.3},
           {"serial", "linear", 0.06},
           {"descending", "linear + bit packing", 0.6},
           {"sawtooth", "linear + run length", 0.07},
           {"minutes", "bit packing", 1.2},
           {"lines_of_orders", "stairs", 0.06},
           {"long_runs", "run length", 0.11},
           {"short_runs", "run marks", 3.3},
           {"outliers", "patched", 0.9},
           {"mostly_zero", "run length", 0.12},
           {"walk", "delta", 2.1},
           {"few_wide", "word dictionary", 0.7},
           {"prices", "ALP + bit packing", 2.2},
           {"quarters", "ALP + linear", 0.06},
           {"special_doubles", "ALP", 1.8},
           {"readings", "ALP", 1.9},
           {"roots", "word dictionary", 0.7},
           {"double_bits", "bit packing", 8.1},
           {"money", "scaled numeric", 2.2},
           {"mixed_scales", "mixed numeric", 4},
           {"constant_text", "dictionary + constant", 0.06},
           {"tags", "dictionary + bit packing", 0.6},
           {"mostly_empty", "dictionary", 1.6},
           {"identifiers", "numbered + linear", 0.06},
           {"padded", "numbered + bit packing", 3.1},
           {"hashes", "alphabet", 16.1},
           {"uuids", "plain", 16.1},
           {"prose", "FSST", 9},
           {"repeats", "zstd", 21},
       }) {
    Encoded encoded(expected.shape, {.bloom = BloomMode::kOff});
    EXPECT_TRUE(encoded.name().starts_with(expected.name)) << expected.shape << " got " << encoded.name();
    EXPECT_LE(static_cast<double>(encoded.size()) / kRows, expected.bytes_per_row) << expected.shape;
  }
}

TEST(Choice, EveryEncodingAndLayoutCanBeForced) {
  const auto some_shape = [](const EncodeOptions& options, auto has_it) {
    return std::ranges::any_of(shapes(), [&](const Shape& shape) {
      const auto segment = encode_cells(shape.kind, make_cells(shape, 100), options);
      return has_it(load<VectorDescriptor>(segment.data() + descriptor_offset(0)));
    });
  };
  for (size_t index = 0; index < kEncodings.size(); ++index) {
    const auto id = static_cast<EncodingId>(index);
    EXPECT_EQ(kEncodings[index]->traits().id, id);
    EXPECT_TRUE(some_shape({.forced_encoding = id}, [&](const auto& found) { return found.encoding == id; })) << index;
  }
  for (size_t index = 0; index < kLayouts.size(); ++index) {
    const auto id = static_cast<LayoutId>(index);
    EXPECT_EQ(kLayouts[index]->traits().id, id);
    EXPECT_TRUE(some_shape({.forced_layout = id}, [&](const auto& found) { return found.stream.layout == id; }))
        << index;
  }
}

TEST(Choice, FindsRepeatsThatStartLate) { EXPECT_EQ(Encoded("cycle", {}, 200'000).reader().dictionary_size(), 20000); }

TEST(Choice, FollowsTheCompressionOption) {
  EXPECT_TRUE(Encoded("repeats", {.compression = Compression::kLz4}).name().starts_with("LZ4"));
  EXPECT_TRUE(Encoded("repeats", {.compression = Compression::kNone}).name().starts_with("alphabet"));
}

TEST(Choice, FastEffortLeavesOutSlowEncodings) {
  const EncodeOptions fast{.effort = Effort::kFast};
  EXPECT_TRUE(Encoded("repeats", fast).name().starts_with("LZ4"));
  EXPECT_FALSE(Encoded("prose", fast).name().starts_with("FSST"));
  EXPECT_EQ(Encoded("few_wide", fast).name(), "bit packing");
  EXPECT_TRUE(Encoded("tags", fast).name().starts_with("dictionary"));
}

TEST(Choice, SmallSegmentsStaySmall) {
  for (const Shape& shape : shapes()) {
    const std::vector<Cell> cells = make_cells(shape, 1);
    EXPECT_LE(encode_cells(shape.kind, cells).size(), 128 + cells[0].bytes.size()) << shape.name;
  }
}

TEST(BloomFilter, IsAutomaticWhereBoundsCannotSkipAndItIsSmall) {
  for (const auto* shape : {"random", "uuids", "hashes"}) EXPECT_TRUE(Encoded(shape).has_bloom_filter()) << shape;
  for (const auto* shape : {"serial", "small", "padded", "prices"})
    EXPECT_FALSE(Encoded(shape).has_bloom_filter()) << shape;
  EXPECT_FALSE(Encoded("random", {.bloom = BloomMode::kOff}).has_bloom_filter());
  EXPECT_TRUE(Encoded("serial", {.bloom = BloomMode::kOn}).has_bloom_filter());
}

TEST(BloomFilter, RejectsMostAbsentValues) {
  Encoded words("random");
  Encoded strings("hashes");
  int passed = 0;
  for (int64_t i = 0; i < 5000; ++i)
    passed += words.reader().may_contain(i) + strings.reader().may_contain(std::to_string(i));
  EXPECT_LT(passed, 300);
}

TEST(PointRead, TakesFewViewsAtAnySize) {
  for (const auto& [shape, most] : {std::pair("small", 2), {"prices", 2}, {"money", 2}, {"uuids", 2}, {"tags", 7}}) {
    for (const uint32_t rows : {1000, 100'000}) {
      Encoded encoded(shape, {}, rows);
      const size_t before = encoded.views();
      encoded.reader().get(rows - 1);
      EXPECT_LE(encoded.views() - before, most) << shape;
    }
  }
}

}  // namespace
}  // namespace colonnade::codec
