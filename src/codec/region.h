#pragma once

#include <array>
#include <cstdint>

#include "codec/byte_source.h"
#include "codec/bytes.h"
#include "codec/value.h"

namespace colonnade::codec {

[[noreturn, gnu::cold, gnu::noinline]] inline void throw_corrupt(const char* problem) { throw CorruptData(problem); }

// States what stored bytes must satisfy.
inline void require(bool holds, const char* problem) {
  if (!holds) [[unlikely]]
    throw_corrupt(problem);
}

// A range of stored bytes. Decoders read through it alone, and it throws rather than read past its end.
class Region {
 public:
  Region() = default;
  Region(ByteSource& source, uint32_t offset, uint32_t size) : source_(&source), offset_(offset), size_(size) {}

  uint32_t offset() const { return offset_; }
  uint32_t size() const { return size_; }

  // Valid until the next read from the same source. ByteSource::kSlack more bytes may be loaded.
  const uint8_t* view(uint64_t at, uint64_t count) const {
    static constexpr std::array<uint8_t, ByteSource::kSlack> kNothing{};
    check(at, count);
    return count == 0 ? kNothing.data() : source_->view(offset_ + at, count);
  }
  uint32_t bytes_in_place(uint32_t at) const { return source_->bytes_in_place(offset_ + at); }
  template <class T>
  T get(uint64_t at) const {
    return load<T>(view(at, sizeof(T)));
  }
  void copy(uint64_t at, uint64_t count, void* out) const {
    check(at, count);
    if (count != 0) source_->copy(offset_ + at, count, static_cast<uint8_t*>(out));
  }

  Region slice(uint64_t at, uint64_t count) const {
    check(at, count);
    return {*source_, static_cast<uint32_t>(offset_ + at), static_cast<uint32_t>(count)};
  }
  Region from(uint64_t at) const { return slice(at, size_ - at); }

 private:
  void check(uint64_t at, uint64_t count) const {
    require(at <= size_ && count <= size_ - at, "a part of a column segment lies beyond its end");
  }

  ByteSource* source_ = nullptr;
  uint32_t offset_ = 0;
  uint32_t size_ = 0;
};

}  // namespace colonnade::codec
