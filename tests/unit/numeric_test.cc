#include "codec/numeric.h"

#include <gtest/gtest.h>

#include <array>
#include <string>

#include "shapes.h"

namespace colonnade::codec {
namespace {

std::string from_hex(std::string_view hex) {
  std::string bytes;
  for (size_t i = 0; i < hex.size(); i += 2)
    bytes += static_cast<char>(std::stoi(std::string(hex.substr(i, 2)), nullptr, 16));
  return bytes;
}

Int128 parse(std::string_view decimal) {
  const int sign = decimal.starts_with('-') ? -1 : 1;
  Int128 value = 0;
  for (const char digit : decimal.substr(sign < 0 ? 1 : 0)) value = 10 * value + sign * (digit - '0');
  return value;
}

void expect_same(std::string_view bytes, Int128 unscaled, int scale) {
  std::array<char, kMaxNumericBytes> written{};
  EXPECT_EQ(std::string_view(written.data(), write_numeric(unscaled, scale, written.data())), bytes);
  const auto wide = numeric_to_int128(bytes);
  EXPECT_TRUE(wide && wide->unscaled == unscaled && wide->scale == scale);
  const auto narrow = numeric_to_int64(bytes);
  ASSERT_EQ(narrow.has_value(), unscaled == static_cast<int64_t>(unscaled));
  EXPECT_TRUE(!narrow || (narrow->unscaled == unscaled && narrow->scale == scale));
}

// The bytes are from heap pages of PostgreSQL 18, as pageinspect shows them.
TEST(Numeric, MatchesPostgreSQL) {
  struct Stored {
    std::string_view unscaled;
    int scale;
    std::string_view hex;
  };
  for (const Stored& stored : std::initializer_list<Stored>{
           {"0", 0, "0080"},
           {"0", 2, "0081"},
           {"0", 70, "46000000"},
           {"1", 0, "00800100"},
           {"-1", 0, "00a00100"},
           {"9999", 0, "00800f27"},
           {"10000", 0, "01800100"},
           {"10001", 0, "018001000100"},
           {"1", 1, "ff80e803"},
           {"1", 2, "7f816400"},
           {"1", 3, "ff810a00"},
           {"1", 4, "7f820100"},
           {"1", 5, "fe82e803"},
           {"1", 63, "f09f0a00"},
           {"1", 64, "4000f0ff0100"},
           {"1", kMaxDisplayScale, "ff3f00f00a00"},
           {"-5000", 8, "7ea48813"},
           {"15", 1, "808001008813"},
           {"150", 2, "008101008813"},
           {"150000", 5, "808201008813"},
           {"12345678", 3, "8181010029097c1a"},
           {"-12345", 300, "2c41b6ff01002909"},
           {"-9999999999", 2, "01a10f270f27ac26"},
           {"10000000000", 2, "02810100"},
           {"1000000000000000000", 0, "04806400"},
           {"9223372036854775807", 0, "04809a032c0d70016515af16"},
           {"9223372036854775808", 0, "04809a032c0d70016515b016"},
           {"-9223372036854775808", 0, "04a09a032c0d70016515b016"},
           {"-9223372036854775808", 18, "00a90900b908231cc61a4e1e2003"},
           {"33333333333333333333", 20, "7f8a050d050d050d050d050d"},
           {"100000000000000000000000000000000000000", 0, "09806400"},
           {"170141183460469231731687303715884105727", 0, "0980aa0083059a20d5010d09600c871cf61bda205f16"},
           {"-170141183460469231731687303715884105728", 0, "09a0aa0083059a20d5010d09600c871cf61bda206016"},
       }) {
    SCOPED_TRACE(stored.hex);
    expect_same(from_hex(stored.hex), parse(stored.unscaled), stored.scale);
  }
}

TEST(Numeric, DeclinesWhatItCouldNotWriteBack) {
  for (const std::string_view hex : {
           "00c0",                                          // NaN
           "00d0",                                          // Infinity
           "00f0",                                          // -Infinity
           "0980e803",                                      // 1e39
           "00004b000100",                                  // 1e300
           "0980aa0083059a20d5010d09600c871cf61bda206016",  // 2^127
           "000000000100",                                  // 1 in the long form, as servers before 9.1 wrote it
           "00a0",                                          // -0
           "008001008813",                                  // 1.5 with a scale of 0
           "",
       }) {
    EXPECT_FALSE(numeric_to_int128(from_hex(hex))) << hex;
    EXPECT_FALSE(numeric_to_int64(from_hex(hex))) << hex;
  }
}

TEST(Numeric, RoundTripsAnyIntegerAtAnyScale) {
  Random random(1);
  std::array<char, kMaxNumericBytes> bytes{};
  for (int round = 0; round < 50'000; ++round) {
    Int128 unscaled = Int128{static_cast<int64_t>(random())} * static_cast<int64_t>(random()) >> random() % 127;
    if (round % 2 == 0) unscaled -= unscaled % 100'000'000;
    const int scale = static_cast<int>(random() % 80);
    expect_same({bytes.data(), write_numeric(unscaled, scale, bytes.data())}, unscaled, scale);
  }
}

TEST(Numeric, WritesBackAnyBytesThatItAccepts) {
  Random random(1);
  int accepted = 0;
  for (int round = 0; round < 200'000; ++round) {
    std::string bytes = numeric_bytes(static_cast<int64_t>(random()) >> random() % 64, static_cast<int>(random() % 70));
    bytes[random() % bytes.size()] = static_cast<char>(random() % 2 == 0 ? 0 : random());
    if (const auto scaled = numeric_to_int128(bytes)) {
      expect_same(bytes, scaled->unscaled, scaled->scale);
      ++accepted;
    }
  }
  EXPECT_GT(accepted, 10'000);
}

}  // namespace
}  // namespace colonnade::codec
