#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>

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

  // How long a view from here can be without being a copy.
  virtual uint32_t bytes_in_place(uint32_t /*offset*/) const { return UINT32_MAX; }

  // Copies the bytes to `out`. A source that knows where its pages end can do better than this default.
  virtual void copy(uint32_t offset, uint32_t length, uint8_t* out) {
    constexpr uint32_t kStep = 1024;  // Small, so that few steps cross a page and are copied twice.
    for (uint32_t done = 0; done < length; done += kStep) {
      const uint32_t step = std::min(kStep, length - done);
      std::memcpy(out + done, view(offset + done, step), step);
    }
  }

 protected:
  ~ByteSource() = default;
};

}  // namespace colonnade::codec
