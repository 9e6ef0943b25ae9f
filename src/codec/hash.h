#pragma once

#include <cstdint>
#include <string_view>

namespace colonnade::codec {

// XXH3 with 64 bits. Stored bloom filters depend on it.
uint64_t hash_bytes(std::string_view bytes);
uint64_t hash_word(int64_t word);

inline constexpr uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;

// A cheaper hash, for tables in memory.
inline uint32_t mix_word(uint64_t word) {
  word *= kGoldenRatio;
  return (word ^ word >> 32) * kGoldenRatio >> 32;
}

// The index-th of a fixed series of numbers below `end`, which follows no period that data might have.
inline uint32_t scattered(uint32_t index, uint32_t end) { return uint64_t{mix_word(index + 1)} * end >> 32; }

}  // namespace colonnade::codec
