#include "vector/keys/word_set.h"

#include <bit>

#include "vector/row_selection.h"
#include "vector/simd.h"

namespace colonnade {
namespace {

constexpr uint64_t kBitsPerBlock = 32;

// With room for a bit past the range.
uint64_t blocks_for(Bounds range) { return static_cast<uint64_t>(range.max - range.min) / kBitsPerBlock + 2; }

}  // namespace

bool WordSet::pays(const Vector& members, uint64_t rows, size_t memory_limit) {
  constexpr size_t kMaxBytes = size_t{16} << 20;
  const uint64_t blocks = blocks_for(bounds_of(members));
  return members.size > 0 && blocks <= std::min(memory_limit, kMaxBytes) / sizeof(uint64_t) && blocks <= 4 * rows;
}

void WordSet::assign(const Vector& members) {
  range_ = bounds_of(members);
  blocks_.assign(blocks_for(range_), 0);
  uint64_t* __restrict blocks = blocks_.data();
  for (const int64_t word : std::span(members.words, members.size)) {
    Assert(word >= range_.min && word <= range_.max);
    const auto offset = static_cast<uint64_t>(word - range_.min);
    blocks[offset / kBitsPerBlock] |= uint64_t{1} << offset % kBitsPerBlock;
  }
  simd::count_bits(blocks, blocks_.size());
}

Rows WordSet::select(const Vector& words, Arena& arena) const {
  codec::RowMask mask;
  simd::test_bits({blocks_.data(), range_.min, range_.max}, words.words, words.size, mask.words.data());
  const Rows rows = rows_in(mask, words.size, arena);
  if (words.nulls == nullptr || rows.size == 0) return rows;
  return compose(rows, rows_where(rows.size, arena, [&](uint32_t i) { return words.nulls[rows[i]] == 0; }), arena);
}

uint32_t* WordSet::ranks(const Vector& words, uint32_t absent, Arena& arena) const {
  auto* __restrict ranks = arena.array<uint32_t>(words.size);
  simd::rank_bits({blocks_.data(), range_.min, range_.max}, words.words, words.size, absent, ranks);
  for (uint32_t row = 0; words.nulls != nullptr && row < words.size; ++row)
    ranks[row] = words.nulls[row] != 0 ? absent : ranks[row];
  return ranks;
}

}  // namespace colonnade
