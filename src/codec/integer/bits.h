// Packed values: `width` bits each, one after the other from the lowest bit of the first byte.
// A width is at most 56, or 64, so that any value is one load away.
#pragma once

#include <bit>
#include <cstdint>
#include <span>

#include "codec/bytes.h"
#include "codec/kernels.h"
#include "codec/region.h"

namespace colonnade::codec {

inline constexpr uint32_t kMaxShiftedWidth = 56;

constexpr uint64_t low_bits(uint32_t width) { return width >= 64 ? UINT64_MAX : (uint64_t{1} << width) - 1; }

constexpr uint32_t width_for(uint64_t greatest) {
  const auto width = static_cast<uint32_t>(std::bit_width(greatest));
  return width > kMaxShiftedWidth ? 64 : width;
}

inline uint32_t checked_width(uint32_t width) {
  require(width <= kMaxShiftedWidth || width == 64, "packed values have an impossible width");
  return width;
}

constexpr size_t packed_bytes(size_t count, uint32_t width) { return divide_up(count * width, 8); }

// Loads eight bytes from the value's first.
inline uint64_t packed_at(const uint8_t* packed, uint32_t width, size_t index) {
  const size_t bit = index * width;
  return load<uint64_t>(packed + bit / 8) >> bit % 8 & low_bits(width);
}

inline uint64_t packed_at(const Region& packed, uint32_t width, size_t index) {
  if (width == 0) return 0;
  const size_t bit = index * width;
  return load<uint64_t>(packed.view(bit / 8, divide_up(bit % 8 + width, 8))) >> bit % 8 & low_bits(width);
}

inline const uint8_t* view_packed(const Region& packed, uint32_t width, uint32_t count) {
  require(count <= kVectorRows, "a vector has more values than rows");
  return packed.view(0, packed_bytes(count, width));
}

// Every value fits the width.
void pack(std::span<const uint64_t> values, uint32_t width, ByteBuffer& out);

// out[i] = frame(packed[i]). `out` has room for a multiple of eight.
void unpack(const Region& packed, uint32_t width, uint32_t count, const kernels::Frame& frame, int64_t* out);

// Sets the indexes whose value is in [low, high], where low <= high. Bits from `count` on are unspecified.
void select_packed(const Region& packed, uint32_t width, uint32_t count, uint64_t low, uint64_t high, RowMask& out);

}  // namespace colonnade::codec
