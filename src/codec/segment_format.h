// A segment is one column of one row group:
//
//   [SegmentHeader][a VectorDescriptor for each vector][sums][dictionary][each vector's data][symbols][bloom filter]
//
// A vector's data is [null mask][opaque mask][integer stream][payload]. A mask has a bit for each row, and is there
// only if it says something. docs/encodings.md has the rest.
#pragma once

#include <cstddef>
#include <cstdint>

#include "codec/bytes.h"
#include "codec/encode_options.h"
#include "codec/integer/stream.h"
#include "codec/value.h"

namespace colonnade::codec {

inline constexpr uint8_t kSegmentVersion = 1;
// No vector's values take more than this when decoded.
inline constexpr uint64_t kMaxVectorBytes = uint64_t{256} << 20;

// Offsets count from the segment's start.
struct SegmentHeader {
  uint8_t version = kSegmentVersion;
  ValueKind kind = ValueKind::kInteger;
  // The bytes of each vector's sum, or 0 if there are no sums. It adds up how far each value is above the minimum.
  uint8_t sum_bytes = 0;
  uint8_t reserved = 0;
  uint32_t rows = 0;
  uint32_t dictionary_size = 0;  // In entries.
  uint32_t data_offset = 0;
  uint32_t symbols_offset = 0;
  uint32_t bloom_offset = 0;

  uint32_t vectors() const { return divide_up(rows, kVectorRows); }
};
static_assert(sizeof(SegmentHeader) == 24);

struct VectorDescriptor {
  int64_t min = 0;  // Words, or for bytes their byte_prefix().
  int64_t max = 0;
  uint32_t offset = 0;
  uint16_t null_count : 15 = 0;
  uint16_t has_opaque : 1 = 0;
  EncodingId encoding = EncodingId::kWords;
  uint8_t parameter = 0;  // The encoding's own, such as a scale.
  StreamHeader stream;
};
static_assert(sizeof(VectorDescriptor) == 48);

constexpr size_t descriptor_offset(size_t vector) { return sizeof(SegmentHeader) + vector * sizeof(VectorDescriptor); }

inline constexpr uint32_t kMaxSumBytes = 10;

inline size_t dictionary_offset(const SegmentHeader& header) {
  return descriptor_offset(header.vectors()) + size_t{header.vectors()} * header.sum_bytes;
}

constexpr size_t mask_bytes(uint32_t rows) { return divide_up(rows, 8); }

constexpr bool has_null_mask(uint32_t null_count, uint32_t rows) { return null_count != 0 && null_count != rows; }

}  // namespace colonnade::codec
