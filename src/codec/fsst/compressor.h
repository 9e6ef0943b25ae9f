#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "codec/bytes.h"
#include "codec/fsst/symbol_table.h"

namespace colonnade::codec::fsst {

// Finds the longest symbol at a position without a branch.
class Compressor {
 public:
  struct Match {
    uint8_t code;
    uint8_t length;
  };

  // Takes the symbols in turn until the table is full. Of those that start with the same three bytes, or that hash as
  // if they did, it takes only the first.
  void choose(std::span<const Symbol> symbols);
  const SymbolTable& table() const { return table_; }

  // `bytes` are the next eight, of which `remaining`, at least one, belong to the string.
  Match match(uint64_t bytes, size_t remaining) const {
    const Long& candidate = long_[slot_of(bytes)];
    const uint16_t shorter = short_[remaining >= 2 ? bytes & 0xFFFF : kPairs + (bytes & 0xFF)];
    const bool fits = candidate.length <= remaining;
    uint32_t found = -uint32_t{(bytes & candidate.mask) == candidate.bytes} & -uint32_t{fits};
    asm("" : "+r"(found));  // Or the compiler makes a branch of it, which is unpredictable.
    const uint32_t match = shorter ^ ((shorter ^ candidate.match) & found);
    return {static_cast<uint8_t>(match), static_cast<uint8_t>(match >> 8)};
  }

  // Compresses up to a vector of strings, which lie one after the other in `text`, followed by slack.
  // Replaces `codes`, and sets where in them each string ends.
  void compress(std::span<const std::string_view> strings, std::string_view text, ByteBuffer& codes,
                int64_t* ends) const;

 private:
  // A match is kept as code + 256 * length.
  struct Long {
    uint64_t bytes = 1;  // Under an empty mask, this matches nothing.
    uint64_t mask = 0;
    uint32_t match = 0;
    uint32_t length = 0;
  };
  static constexpr size_t kPairs = 1 << 16;
  static constexpr int kSlotBits = 11;

  static size_t slot_of(uint64_t bytes) { return static_cast<uint32_t>(bytes) * 0x3779B100U >> (32 - kSlotBits); }

  SymbolTable table_;
  std::array<Long, size_t{1} << kSlotBits> long_;  // Symbols of three bytes or more.
  std::array<uint16_t, kPairs + 256> short_;       // The best match for any two bytes, and then for a last byte.
};

// Chooses the symbols that compress the sample best. ByteSource::kSlack bytes after each string may be loaded.
void train(std::span<const std::string_view> sample, Compressor& compressor);

}  // namespace colonnade::codec::fsst
