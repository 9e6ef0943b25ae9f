// Strings one after the other, cut into small blocks that a general compressor takes one by one.
// Parameter: log2 of the block size. Stream: where each string ends, before compression.
// Payload: [the strings' total size: u32][where each block ends: u32][the blocks]
// A block that would not shrink is stored as it is.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "codec/encoding.h"

namespace colonnade::codec {

class BlockEncoding : public Encoding {
 public:
  // A point read decompresses a block, so its size is what that may cost.
  constexpr BlockEncoding(const Traits& traits, Compression compression, uint8_t log_block_bytes)
      : Encoding(traits), compression_(compression), log_block_bytes_(log_block_bytes) {}

  bool prepare(EncodeContext& context) const final;
  bool encode(const VectorValues& values, EncodeContext& context, VectorDescriptor& descriptor,
              ByteBuffer& out) const final;
  std::string_view bytes_at(Segment& segment, const StoredVector& vector, uint32_t row) const final;
  void decode_bytes(Segment& segment, const StoredVector& vector, ByteBuffer& storage,
                    std::string_view* out) const final;

 protected:
  ~BlockEncoding() = default;

 private:
  class Blocks;

  // The compressed size, or zero if that is more than `out` has room for.
  virtual size_t compress(std::string_view block, int level, std::span<uint8_t> out) const = 0;
  // Whether the block gave exactly enough to fill `out`.
  virtual bool decompress(std::string_view block, std::span<uint8_t> out) const = 0;

  Compression compression_;
  uint8_t log_block_bytes_;
};

}  // namespace colonnade::codec
