#pragma once

#include <cstdint>
#include <cstring>
#include <memory>
#include <span>

#include "codec/byte_source.h"
#include "codec/value.h"

namespace colonnade::codec {

// The strictest source that the interface allows: each view is a new allocation of just its size and the slack, and
// frees the one before. So AddressSanitizer catches a decoder that reads too far or keeps a view too long.
class StrictSource final : public ByteSource {
 public:
  explicit StrictSource(std::span<const uint8_t> bytes) : bytes_(bytes) {}

  const uint8_t* view(uint32_t offset, uint32_t length) override {
    if (uint64_t{offset} + length > bytes_.size()) throw CorruptData("a view lies past the end of its source");
    if (view_) std::memset(view_.get(), kGarbage, length_);
    view_ = std::make_unique_for_overwrite<uint8_t[]>(length + kSlack);
    length_ = length;
    std::memcpy(view_.get(), bytes_.data() + offset, length);
    std::memset(view_.get() + length, kGarbage, kSlack);
    ++views_;
    return view_.get();
  }

  size_t views() const { return views_; }

 private:
  static constexpr uint8_t kGarbage = 0xA7;

  std::span<const uint8_t> bytes_;
  std::unique_ptr<uint8_t[]> view_;
  uint32_t length_ = 0;
  size_t views_ = 0;
};

}  // namespace colonnade::codec
