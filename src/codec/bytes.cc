#include "codec/bytes.h"

#include <algorithm>

#include "codec/value.h"

namespace colonnade::codec {

void ByteBuffer::grow(size_t count) {
  // One that is filled afresh each time has about the same size again.
  const size_t capacity =
      std::max(capacity_ + (size_ == 0 ? capacity_ / 8 : capacity_), size_ + count + 2 * size_t{ByteSource::kSlack});
  auto bytes = std::make_unique_for_overwrite<uint8_t[]>(capacity);
  if (size_ != 0) std::memcpy(bytes.get(), data(), size_);
  bytes_ = std::move(bytes);
  capacity_ = capacity;
}

uint64_t byte_prefix(std::string_view bytes) {
  return __builtin_bswap64(bytes.size() >= 8 ? load<uint64_t>(bytes.data()) : load_short(bytes.data(), bytes.size()));
}

}  // namespace colonnade::codec
