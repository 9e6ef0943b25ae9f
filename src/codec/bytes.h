// Unaligned loads and stores, and memory to write bytes to.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <string_view>

#include "codec/byte_source.h"

namespace colonnade::codec {

static_assert(std::endian::native == std::endian::little, "Stored numbers are little-endian.");

template <class T>
T load(const void* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

template <class T>
void store(void* to, const T& value) {
  std::memcpy(to, &value, sizeof value);
}

// The first `size` bytes, at most eight, padded with zeros. Loads nothing beyond them.
inline uint64_t load_short(const char* from, size_t size) {
  if (size >= 4) return load<uint32_t>(from) | uint64_t{load<uint32_t>(from + size - 4)} << 8 * (size - 4);
  if (size == 0) return 0;
  const auto byte = [&](size_t i) { return uint64_t{load<uint8_t>(from + i)} << 8 * i; };
  return byte(0) | byte(size / 2) | byte(size - 1);
}

inline constexpr size_t kShortBytes = 64;

// By moves of a fixed size, which may overlap. Up to kShortBytes, that is quicker than a call of memcpy().
inline void copy_short(std::string_view value, char* place) {
  const size_t size = value.size();
  if (size >= 8) {
    for (size_t done = 0; done + 8 < size; done += 8) std::memcpy(place + done, value.data() + done, 8);
    std::memcpy(place + size - 8, value.data() + size - 8, 8);
  } else if (size >= 4) {
    std::memcpy(place, value.data(), 4);
    std::memcpy(place + size - 4, value.data() + size - 4, 4);
  } else if (size > 0) {
    for (const size_t at : {size_t{0}, size / 2, size - 1}) place[at] = value[at];
  }
}

inline std::string_view as_text(const uint8_t* bytes, size_t size) {
  return {reinterpret_cast<const char*>(bytes), size};
}

constexpr size_t divide_up(size_t count, size_t unit) { return (count + unit - 1) / unit; }

// Growing bytes that are not initialized. ByteSource::kSlack bytes past the end may be loaded and stored.
class ByteBuffer {
 public:
  uint8_t* data() { return bytes_.get(); }
  const uint8_t* data() const { return bytes_.get(); }
  size_t size() const { return size_; }

  // Adds `count` bytes, and returns the first.
  uint8_t* extend(size_t count) {
    reserve(count);
    size_ += count;
    return data() + size_ - count;
  }
  // Replaces the contents by `count` bytes.
  uint8_t* reset(size_t count) {
    clear();
    return extend(count);
  }
  // Makes room for `count` more.
  void reserve(size_t count) {
    if (size_ + count + ByteSource::kSlack > capacity_) [[unlikely]]
      grow(count);
  }
  void truncate(size_t size) { size_ = size; }
  void clear() { size_ = 0; }

  void append(const void* from, size_t count) {
    uint8_t* to = extend(count);
    if (count != 0) std::memcpy(to, from, count);
  }
  void append(std::string_view bytes) { append(bytes.data(), bytes.size()); }
  template <class T>
  void put(const T& value) {
    store(extend(sizeof value), value);
  }

 private:
  void grow(size_t count);

  std::unique_ptr<uint8_t[]> bytes_;
  size_t size_ = 0;
  size_t capacity_ = 0;
};

}  // namespace colonnade::codec
