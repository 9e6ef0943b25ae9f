#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "codec/bytes.h"

namespace colonnade::codec {

// Strings, numbered in the order of their arrival. ByteSource::kSlack bytes after each may be loaded.
class StringPool {
 public:
  // The number of an equal string that was interned before, or else a new number.
  uint32_t intern(std::string_view bytes);
  // Always a new number, which intern() will not find.
  uint32_t add(std::string_view bytes);

  std::string_view operator[](uint32_t number) const {
    const uint32_t begin = number == 0 ? 0 : ends_[number - 1];
    return as_text(bytes_.data() + begin, ends_[number] - begin);
  }
  uint32_t size() const { return ends_.size(); }
  size_t total_bytes() const { return bytes_.size(); }
  bool all_distinct() const { return interned_ == size(); }

  // Makes room to intern this many strings in all.
  void reserve(size_t strings);
  size_t memory_bytes() const;
  void clear();

 private:
  struct Slot {
    uint64_t key = 0;  // Up to eight bytes are their own key. Longer strings have their hash.
    uint32_t size = kEmpty;
    uint32_t number = 0;
  };
  static constexpr uint32_t kEmpty = UINT32_MAX;

  size_t first_slot(uint64_t key) const;
  uint32_t insert(Slot& slot, uint64_t key, std::string_view bytes);

  Buffer bytes_;
  std::vector<uint32_t> ends_;
  std::vector<Slot> slots_;  // A power of two of them, with linear probing.
  uint32_t interned_ = 0;
};

}  // namespace colonnade::codec
