// Layout: [64-bit words]. A hash's upper half picks a word, and its lower half four bits in it, so that adding or
// testing a value touches one word. At ten bits for each value, about one absent value in fifty passes.
#pragma once

#include <cstddef>
#include <cstdint>

#include "codec/bytes.h"
#include "codec/region.h"

namespace colonnade::codec {

constexpr size_t bloom_bytes(size_t distinct_values) { return 8 * divide_up(10 * distinct_values, 64); }

struct BloomProbe {
  size_t offset;
  uint64_t bits = 0;

  BloomProbe(uint64_t hash, size_t filter_bytes) : offset(8 * ((hash >> 32) * (filter_bytes / 8) >> 32)) {
    for (int shift = 0; shift < 24; shift += 6) bits |= uint64_t{1} << (hash >> shift & 63);
  }
};

inline void bloom_add(uint8_t* filter, size_t filter_bytes, uint64_t hash) {
  const BloomProbe probe(hash, filter_bytes);
  store(filter + probe.offset, load<uint64_t>(filter + probe.offset) | probe.bits);
}

// True too where there is no filter.
inline bool bloom_may_contain(const Region& filter, uint64_t hash) {
  if (filter.size() == 0) return true;
  const BloomProbe probe(hash, filter.size());
  return (filter.get<uint64_t>(probe.offset) & probe.bits) == probe.bits;
}

}  // namespace colonnade::codec
