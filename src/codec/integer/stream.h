// Up to a vector of integers. Every encoding cascades into such a stream.
//
//   integer[row] = base + factor * (trend(slope, row) + offset[row]), modulo 2^64
//
// The header holds the three parameters, and a layout holds the offsets.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "codec/bytes.h"
#include "codec/encode_options.h"
#include "codec/integer/bits.h"
#include "codec/integer/layout.h"
#include "codec/kernels.h"
#include "codec/region.h"

namespace colonnade::codec {

struct StreamHeader {
  uint64_t base = 0;
  uint64_t factor = 1;
  int32_t slope = 0;
  uint16_t bytes = 0;  // Of the layout.
  LayoutId layout = LayoutId::kConstant;
  uint8_t width = 0;
};
static_assert(sizeof(StreamHeader) == 24);

// How many integers a point read takes from the stream.
enum class Reads : uint8_t { kOne, kSeveral };

// Appends the smallest layout, allowing for the time to decode it. There are 1 to kVectorRows integers.
StreamHeader encode_integers(std::span<const int64_t> integers, const EncodeOptions& options, ByteBuffer& out,
                             Reads reads = Reads::kOne);

class IntegerStream {
 public:
  IntegerStream() = default;
  // The layout's bytes are the first of `data`.
  IntegerStream(const StreamHeader& header, const Region& data, uint32_t rows)
      : header_(header), offsets_{data.slice(0, header.bytes), rows, checked_width(header.width)} {}

  int64_t get(uint32_t row) const {
    const bool packed = header_.layout <= LayoutId::kBitPacking;
    return from_offset(packed ? packed_at(offsets_.data, offsets_.width, row) : layout().get(offsets_, row), row);
  }

  // An output has room for kVectorRows, and row i goes to out[i].
  void decode(int64_t* out) const { decode_within(kernels::kAnyWord, out); }
  void gather(std::span<const uint16_t> rows, int64_t* out) const { gather_within(kernels::kAnyWord, rows, out); }
  // Whether gather() reads only that many rows. If not, it decodes all.
  bool gathers(size_t rows) const;
  // The same for integers that will be trusted to lie in `range`.
  void decode_within(kernels::Range range, int64_t* out) const;
  void gather_within(kernels::Range range, std::span<const uint16_t> rows, int64_t* out) const;

  // Leaves bits past the last row unspecified. low <= high.
  void select_between(int64_t low, int64_t high, RowMask& out) const;

  std::string name() const;

 private:
  const Layout& layout() const;

  int64_t from_offset(uint64_t offset, uint32_t row) const {
    return static_cast<int64_t>(header_.base + header_.factor * (kernels::trend(header_.slope, row) + offset));
  }

  StreamHeader header_;
  StoredOffsets offsets_{};
};

}  // namespace colonnade::codec
