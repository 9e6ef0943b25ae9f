#include "codec/write/sums.h"

#include <vector>

#include "codec/kernels.h"
#include "codec/numeric.h"
#include "codec/row_masks.h"
#include "codec/word_sum.h"

namespace colonnade::codec {
namespace {

Int128 sum_above_minimum(std::span<const int64_t> words, const RowMask& nulls) {
  const int64_t least = kernels::range_of(words.data(), words.size()).min;
  Int128 sum = sum_above(words, least);
  for_each_row(nulls, [&](uint32_t row) { sum -= Int128{words[row]} - least; });
  return sum;
}

}  // namespace

uint8_t write_sums(const Column& column, VectorValues& scratch, ByteBuffer& out) {
  std::vector<Int128> sums;
  uint8_t width = 1;
  for (uint32_t first = 0; first < column.rows(); first += kVectorRows) {
    scratch.select(column, {first, std::min(kVectorRows, column.rows() - first)});
    scratch.load_words();
    const Int128 sum = sums.emplace_back(sum_above_minimum(scratch.words(), scratch.nulls()));
    while (sum >> 8 * width != 0) ++width;
  }
  for (const Int128& sum : sums) out.append(&sum, width);
  return width;
}

}  // namespace colonnade::codec
