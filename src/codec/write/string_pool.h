#pragma once

#include <bit>
#include <cstdint>
#include <string_view>
#include <vector>

#include "codec/bytes.h"
#include "codec/hash.h"

namespace colonnade::codec {

// Strings, numbered in the order of their arrival. ByteSource::kSlack bytes after each may be loaded.
class StringPool {
 public:
  // The number of an equal string that was interned before, or else a new number.
  uint32_t intern(std::string_view bytes) {
    if (slot_mask_ == 0) [[unlikely]]
      reserve(1);
    const bool is_short = bytes.size() <= sizeof(uint64_t);
    const uint64_t key = is_short ? load_short(bytes.data(), bytes.size()) : key_of_long(bytes);
    for (size_t index = first_slot(key);; index = (index + 1) & slot_mask_) {
      Slot& slot = slots_[index];
      if (slot.key == key && slot.size == bytes.size() && (is_short || holds_long(slot, bytes))) return slot.number;
      if (slot.size == kEmpty) return insert(slot, key, bytes);
    }
  }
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
  void reserve_bytes(size_t bytes) { bytes_.reserve(bytes); }
  size_t memory_bytes() const;
  void clear();

 private:
  struct Slot {
    uint64_t key = 0;  // Up to eight bytes are their own key. Longer strings have their hash.
    uint32_t size = kEmpty;
    uint32_t number = 0;
  };
  static constexpr uint32_t kEmpty = UINT32_MAX;

  // Up to this size, a loop over words is quicker than a call.
  static constexpr size_t kMostInline = 32;

  static uint64_t key_of_long(std::string_view bytes) {
    if (bytes.size() > kMostInline) return hash_bytes(bytes);
    auto key = load<uint64_t>(&bytes[bytes.size() - 8]);
    for (size_t at = 0; at + 8 < bytes.size(); at += 8)
      key = std::rotl(key * kGoldenRatio, 29) ^ load<uint64_t>(&bytes[at]);
    return key;
  }

  bool holds_long(const Slot& slot, std::string_view bytes) const {
    const uint8_t* held = bytes_.data() + ends_[slot.number] - bytes.size();
    if (bytes.size() > kMostInline) return as_text(held, bytes.size()) == bytes;
    const auto difference = [&](size_t at) { return load<uint64_t>(held + at) ^ load<uint64_t>(&bytes[at]); };
    uint64_t differences = difference(bytes.size() - 8);
    for (size_t at = 0; at + 8 < bytes.size(); at += 8) differences |= difference(at);
    return differences == 0;
  }

  size_t first_slot(uint64_t key) const { return key * kGoldenRatio >> slot_shift_; }
  uint32_t insert(Slot& slot, uint64_t key, std::string_view bytes);

  ByteBuffer bytes_;
  std::vector<uint32_t> ends_;
  std::vector<Slot> slots_;  // A power of two of them, with linear probing.
  size_t slot_mask_ = 0;
  int slot_shift_ = 0;  // Leaves the top bits of a product, which depend on all of the key.
  uint32_t interned_ = 0;
};

}  // namespace colonnade::codec
