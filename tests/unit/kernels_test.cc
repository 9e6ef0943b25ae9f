// The kernels agree with plain loops, on every instruction set that this processor has.
#include "codec/kernels.h"

#include <gtest/gtest.h>
#include <hwy/targets.h>

#include "codec/fsst/symbol_table.h"
#include "codec/integer/bits.h"
#include "segment_check.h"
#include "shapes.h"
#include "strict_source.h"

namespace colonnade::codec {
namespace {

class Kernels : public testing::TestWithParam<int64_t> {
  void SetUp() override { hwy::DisableTargets(GetParam()); }
  void TearDown() override { hwy::DisableTargets(0); }
};

void check_packed(uint32_t width, uint32_t count, Random& random) {
  std::vector<uint64_t> values(count);
  for (uint64_t& value : values) value = random() & low_bits(width);
  ByteBuffer packed;
  pack(values, width, packed);
  StrictSource source({packed.data(), packed.size()});
  const Region region(source, 0, packed.size());

  const kernels::Frame frame{random(), count % 2 == 0 ? 1 : random(), random() & low_bits(width)};
  std::vector<int64_t> words(kVectorRows);
  unpack(region, width, count, frame, words.data());
  const uint64_t low = std::min(values.front(), values.back());
  const uint64_t high = std::max(values.front(), values.back());
  RowMask selected;
  select_packed(region, width, count, low, high, selected);
  for (uint32_t i = 0; i < count; ++i) {
    ASSERT_EQ(packed_at(region, width, i), values[i]);
    ASSERT_EQ(words[i], static_cast<int64_t>(frame(values[i])));
    ASSERT_EQ(selected.test(i), low <= values[i] && values[i] <= high);
  }
}

TEST_P(Kernels, UnpackAndSelectEveryWidth) {
  Random random(1);
  for (uint32_t bits = 0; bits <= kMaxShiftedWidth + 1; ++bits) {
    SCOPED_TRACE(bits);
    for (const uint32_t count : {1, 7, 8, 9, 1023, 1024}) check_packed(width_for(low_bits(bits)), count, random);
  }
}

TEST_P(Kernels, ExpandSymbolsAndEscapes) {
  Random random(2);
  fsst::SymbolTable table;
  while (table.size() < fsst::kMaxSymbols) table.add({random(), static_cast<uint32_t>(1 + random() % 8)});
  for (const uint32_t literals : {1, 255, 256}) {
    std::vector<uint8_t> codes;
    std::vector<uint8_t> expected_text;
    std::vector<uint8_t> expected_lengths;
    while (codes.size() < 5000 + literals) {
      if (random() % 5 == 0) {
        codes.push_back(fsst::kEscape);
        codes.push_back(expected_text.emplace_back(random() % literals));
        expected_lengths.insert(expected_lengths.end(), {0, 1});
        continue;
      }
      const fsst::Symbol symbol = table[codes.emplace_back(random() % fsst::kMaxSymbols)];
      for (uint32_t i = 0; i < symbol.length; ++i) expected_text.push_back(symbol.bytes >> 8 * i);
      expected_lengths.push_back(symbol.length);
    }
    std::vector<uint8_t> text(fsst::kMaxSymbolBytes * codes.size());
    std::vector<uint8_t> lengths(codes.size());
    table.expand(codes.data(), codes.size(), text.data(), lengths.data());
    text.resize(expected_text.size());
    EXPECT_EQ(text, expected_text);
    EXPECT_EQ(lengths, expected_lengths);
  }
}

TEST_P(Kernels, RoundTripEveryShape) {
  for (const Shape& shape : shapes()) {
    SCOPED_TRACE(shape.name);
    const std::vector<Cell> cells = make_cells(shape, kVectorRows + 333);
    expect_segment_holds(encode_cells(shape.kind, cells), shape.kind, cells);
  }
}

INSTANTIATE_TEST_SUITE_P(WithoutTargets, Kernels, testing::Values<int64_t>(0, HWY_AVX3_DL, HWY_AVX3_DL | HWY_AVX2));

}  // namespace
}  // namespace colonnade::codec
