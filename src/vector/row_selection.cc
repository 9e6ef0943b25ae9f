#include "vector/row_selection.h"

#include <array>
#include <bit>

#include "vector/simd.h"

namespace colonnade {
namespace {

// What the eight bits of a mask's byte stand for.
struct ByteOfMask {
  std::array<uint16_t, 8> positions{};
  std::array<uint8_t, 8> flags{};
  uint8_t count = 0;
};

constexpr auto kBytesOfMask = [] {
  std::array<ByteOfMask, 256> table{};
  for (unsigned byte = 0; byte < table.size(); ++byte) {
    for (uint16_t bit = 0; bit < 8; ++bit) {
      table[byte].flags[bit] = byte >> bit & 1;
      if (table[byte].flags[bit] != 0) table[byte].positions[table[byte].count++] = bit;
    }
  }
  return table;
}();

using Positions [[gnu::vector_size(16)]] = uint16_t;

// At least one bit is set.
uint16_t* append_positions(uint64_t bits, uint16_t first, uint16_t* out) {
  if (const uint64_t rest = bits & (bits - 1); (rest & (rest - 1)) == 0) {
    out[0] = first + std::countr_zero(bits);
    out[1] = first + std::countr_zero(rest | uint64_t{1} << 63);
    return out + (rest == 0 ? 1 : 2);
  }
#pragma GCC unroll 8
  for (int step = 0; step < 8; ++step, bits >>= 8, first += 8) {
    const ByteOfMask& byte = kBytesOfMask[bits & 0xff];
    const Positions positions = std::bit_cast<Positions>(byte.positions) + first;
    std::memcpy(out, &positions, sizeof positions);
    out += byte.count;
  }
  return out;
}

}  // namespace

Rows rows_in(const codec::RowMask& mask, uint32_t size, Arena& arena) {
  auto* positions = arena.array<uint16_t>(size + 8);
  uint16_t* end = positions;
  // Empty words are passed over without a branch, which would be hard to predict.
  uint32_t filled = 0;
  for (uint32_t word = 0; 64 * word < size; ++word) filled |= (mask.words[word] != 0 ? 1U : 0U) << word;
  for (; filled != 0; filled &= filled - 1) {
    const int word = std::countr_zero(filled);
    end = append_positions(mask.words[word], 64 * word, end);
  }
  const auto count = static_cast<uint32_t>(end - positions);
  return count == size ? Rows::all(size) : Rows{positions, count};
}

Rows true_rows(const Vector& booleans, Arena& arena) {
  if (booleans.nulls != nullptr) {
    return rows_where(booleans.size, arena, [words = booleans.words, nulls = booleans.nulls](uint32_t row) {
      return (words[row] & ~nulls[row]) != 0;
    });
  }
  codec::RowMask mask;
  simd::nonzero_bits(booleans.words, booleans.size, mask.words.data());
  return rows_in(mask, booleans.size, arena);
}

Rows rows_with(const uint32_t* numbers, uint32_t size, uint32_t number, bool wanted, Arena& arena) {
  codec::RowMask mask;
  simd::equal_bits(numbers, size, number, wanted, mask.words.data());
  return rows_in(mask, size, arena);
}

Rows other_rows(Rows rows, uint32_t size, Arena& arena) {
  if (rows.size == 0) return Rows::all(size);
  auto* taken = arena.filled<uint8_t>(size, 0);
  for (uint32_t i = 0; i < rows.size; ++i) taken[rows[i]] = 1;
  return rows_where(size, arena, [taken](uint32_t row) { return taken[row] == 0; });
}

const uint8_t* flags_of(const codec::RowMask& mask, uint32_t size, Arena& arena) {
  auto* flags = arena.array<uint8_t>(size);
  for (uint32_t first = 0; first < size; first += 8) {
    std::memcpy(flags + first, kBytesOfMask[mask.words[first / 64] >> (first % 64) & 0xff].flags.data(), 8);
  }
  return flags;
}

}  // namespace colonnade
