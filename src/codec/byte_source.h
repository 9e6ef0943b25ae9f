#pragma once

#include <cstdint>

namespace colonnade::codec {

// Stored bytes that need not be adjacent in memory, such as a run of pages in shared buffers.
class ByteSource {
 public:
  // A kernel may load this many bytes past the end of a view. What they hold is unspecified.
  static constexpr uint32_t kSlack = 32;

  // The bytes [offset, offset + length), with no alignment. They stay valid only until the next call, whoever makes
  // it: all columns of a row group share one source. A range within one page is read in place for a few nanoseconds,
  // and any other is copied. Throws CorruptData past the end, and may throw anything else.
  virtual const uint8_t* view(uint32_t offset, uint32_t length) = 0;

 protected:
  ~ByteSource() = default;
};

}  // namespace colonnade::codec
