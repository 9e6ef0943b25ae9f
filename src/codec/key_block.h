// The columns of a block of index entries, one after the other.
//
//   stream    [base, factor, slope, bytes, layout, width: varints][an integer stream's layout]
//   integers  [0][stream], or [unit, first, usual step: varints][stream: how many units each step differs from that]
//   strings   [integers: bytes shared with the one before][integers: other bytes][those bytes]
#pragma once

#include <span>
#include <string_view>

#include "codec/bytes.h"
#include "codec/region.h"

namespace colonnade::codec {

// Each column has 1 to kVectorRows values.
class KeyBlockWriter {
 public:
  void put_integers(std::span<const int64_t> integers);
  void put_flag(bool flag) { out_.put(uint8_t{flag}); }
  void put_strings(std::span<const std::string_view> strings);

  std::string_view bytes() const { return as_text(out_.data(), out_.size()); }
  void clear() { out_.clear(); }

 private:
  void put_stream(std::span<const int64_t> integers, ByteBuffer& out);
  bool try_steps(std::span<const int64_t> integers, ByteBuffer& out);

  ByteBuffer out_;
  ByteBuffer layout_;
  ByteBuffer plain_;
  ByteBuffer stepped_;
};

// Throws CorruptData rather than read past the block.
class KeyBlockReader final : private ByteSource {
 public:
  static constexpr uint32_t kMaxStringBytes = 512;

  // `bytes` are followed by kSlack more.
  KeyBlockReader(std::string_view bytes, uint32_t count);

  bool get_flag() { return get_varint() != 0; }
  // `out` has room for kVectorRows.
  void get_integers(int64_t* out);
  // Calls `visit(string)` for each, which lasts until the next.
  template <class Visit>
  void get_strings(Visit visit) {
    std::array<int64_t, kVectorRows> shared;
    std::array<int64_t, kVectorRows> added;
    get_integers(shared.data());
    get_integers(added.data());
    std::array<char, kMaxStringBytes> string;
    uint64_t length = 0;
    for (uint32_t i = 0; i < count_; ++i) {
      require(uint64_t(shared[i]) <= length && uint64_t(added[i]) <= string.size() - shared[i], "a key is too long");
      rest_.copy(0, added[i], string.data() + shared[i]);
      rest_ = rest_.from(added[i]);
      length = shared[i] + added[i];
      visit(std::string_view(string.data(), length));
    }
  }

 private:
  const uint8_t* view(uint32_t offset, uint32_t /*length*/) override { return data_ + offset; }
  void copy(uint32_t offset, uint32_t length, uint8_t* out) override { std::memcpy(out, data_ + offset, length); }
  uint64_t get_varint();
  void get_stream(int64_t* out);

  const uint8_t* data_;
  uint32_t count_;
  Region rest_;
};

}  // namespace colonnade::codec
