// Strings that lie one after the other are found by a stream of the offsets at which they end.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "codec/bytes.h"
#include "codec/integer/stream.h"
#include "codec/write/vector_values.h"

namespace colonnade::codec {

StreamHeader encode_ends(const VectorValues& values, const EncodeOptions& options, ByteBuffer& out);

// Appends the strings one after the other.
void concatenate(const VectorValues& values, ByteBuffer& out);
// The same bytes, in place if they already lie so, and otherwise in `scratch`.
std::string_view concatenated(const VectorValues& values, ByteBuffer& scratch);

struct ByteRange {
  uint32_t begin;
  uint32_t size;
};

ByteRange string_range(const IntegerStream& ends, uint32_t row);

// A whole vector's ends, checked to ascend.
class StringEnds {
 public:
  StringEnds(const IntegerStream& ends, uint32_t rows);

  uint32_t operator[](uint32_t row) const { return ends_[row]; }
  uint32_t total() const { return ends_[rows_ - 1]; }
  // Cuts total() bytes into the strings.
  void cut(const uint8_t* bytes, std::string_view* out) const;

 private:
  uint32_t rows_;
  std::array<int64_t, kVectorRows> ends_;
};

}  // namespace colonnade::codec
