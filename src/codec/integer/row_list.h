#pragma once

#include <cstdint>
#include <optional>

#include "codec/bytes.h"
#include "codec/region.h"

namespace colonnade::codec {

// Stored rows of a vector, ascending, in 16 bits each. It holds a view, so it lasts only until the next read.
class RowList {
 public:
  RowList(const Region& stored, uint32_t size) : size_(size) {
    require(size != 0 && size <= kVectorRows, "a list of rows has an impossible length");
    rows_ = stored.view(0, bytes(size));
  }

  static constexpr size_t bytes(size_t size) { return size * sizeof(uint16_t); }

  uint32_t size() const { return size_; }
  // Less than kVectorRows even if the list is damaged.
  uint32_t operator[](uint32_t index) const { return load<uint16_t>(rows_ + bytes(index)) % kVectorRows; }

  // The index of the last entry that is not past `row`, or else zero.
  uint32_t at_or_before(uint32_t row) const {
    uint32_t first = 0;
    for (uint32_t count = size_; count > 1; count -= count / 2) {
      first += (*this)[first + count / 2] <= row ? count / 2 : 0;
    }
    return first;
  }

  std::optional<uint32_t> find(uint32_t row) const {
    const uint32_t index = at_or_before(row);
    return (*this)[index] == row ? std::optional(index) : std::nullopt;
  }

 private:
  const uint8_t* rows_;
  uint32_t size_;
};

}  // namespace colonnade::codec
