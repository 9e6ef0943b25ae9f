// Reads a stored jsonb in place.
//
// A container is [count and flags: u32][an entry for each child: u32][the children's bytes]. An entry has the child's
// type, and its length or, now and then, its end. An object's children are its keys, shortest first, and then their
// values. Numbers and containers are padded to start at a multiple of four. Damage gives wrong values, never a read
// out of bounds.
#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string_view>

#include "codec/bytes.h"

namespace colonnade::codec {

// These and the constants below are PostgreSQL's.
enum class JsonType : uint8_t { kString, kNumber, kFalse, kTrue, kNull, kContainer };

namespace jsonb {

inline constexpr uint32_t kWord = sizeof(uint32_t);
inline constexpr int kTypeShift = 28;
inline constexpr uint32_t kSizeMask = (1U << kTypeShift) - 1;
inline constexpr uint32_t kScalar = 1U << 28;
inline constexpr uint32_t kObject = 1U << 29;
inline constexpr uint32_t kArray = 1U << 30;
inline constexpr uint32_t kHasEnd = 1U << 31;
inline constexpr uint32_t kEndStride = 32;

// The word before a number, which has so many bytes with it.
constexpr uint32_t number_head(size_t bytes) { return bytes << 2; }
constexpr JsonType type_in(uint32_t entry) { return JsonType((entry & ~kHasEnd) >> kTypeShift); }
constexpr uint32_t first_byte(JsonType type, uint32_t start) {
  return type == JsonType::kNumber || type == JsonType::kContainer ? (start + kWord - 1) / kWord * kWord : start;
}
constexpr uint32_t entry_for(uint32_t child, JsonType type, uint32_t start, uint32_t end) {
  return uint32_t(type) << kTypeShift | (child % kEndStride == 0 ? end | kHasEnd : end - start);
}

}  // namespace jsonb

struct JsonValue {
  JsonType type;
  std::string_view bytes;  // A number's begin with its length.
};

// What comes before a scalar's bytes where it is a document by itself.
inline std::array<uint32_t, 2> scalar_head(const JsonValue& scalar) {
  return {1 | jsonb::kArray | jsonb::kScalar, jsonb::entry_for(0, scalar.type, 0, scalar.bytes.size())};
}

// The order of an object's keys.
inline bool precedes(std::string_view a, std::string_view b) {
  return a.size() != b.size() ? a.size() < b.size() : a < b;
}

class Document {
 public:
  explicit Document(std::string_view bytes) : bytes_(bytes), head_(bytes.size() < kWord ? 0 : word(0)) {
    if (children() >= bytes.size() / kWord) head_ = 0;
  }

  bool is_object() const { return (head_ & jsonb::kObject) != 0; }
  // An array of one that stands for its element.
  bool is_scalar() const { return (head_ & jsonb::kScalar) != 0; }
  uint32_t size() const { return head_ & jsonb::kSizeMask; }

  // An array's element, or an object's key.
  JsonValue operator[](uint32_t child) const { return between(child, start_of(child)); }
  JsonValue value(uint32_t member) const { return (*this)[size() + member]; }

  std::optional<JsonValue> find(std::string_view key) const {
    // Few keys are quicker to walk through, since a search must add up lengths for each one that it tries.
    uint32_t first = 0;
    for (uint32_t end = is_object() ? size() : 0; end - first > jsonb::kEndStride;) {
      const uint32_t middle = first + (end - first) / 2;
      const std::string_view other = (*this)[middle].bytes;
      (precedes(key, other) ? end : first) = middle;
    }
    const uint32_t end = is_object() ? std::min(size(), first + jsonb::kEndStride) : 0;
    for (uint32_t child = first, start = start_of(first); child < end; start = end_of(child++, start)) {
      if (end_of(child, start) - start == key.size() && between(child, start).bytes == key) return value(child);
    }
    return std::nullopt;
  }

 private:
  static constexpr size_t kWord = jsonb::kWord;

  uint32_t word(size_t index) const { return load<uint32_t>(bytes_.data() + kWord * index); }
  uint32_t children() const { return is_object() ? 2 * size() : size(); }
  uint32_t end_of(uint32_t child, uint32_t start) const {
    const uint32_t entry = word(1 + child);
    return (entry & jsonb::kSizeMask) + ((entry & jsonb::kHasEnd) != 0 ? 0 : start);
  }
  uint32_t start_of(uint32_t child) const {
    uint32_t start = 0;
    for (bool is_end = false; child > 0 && !is_end; --child) {
      start += word(child) & jsonb::kSizeMask;
      is_end = (word(child) & jsonb::kHasEnd) != 0;
    }
    return start;
  }
  JsonValue between(uint32_t child, uint32_t start) const {
    const JsonType type = jsonb::type_in(word(1 + child));
    const std::string_view before = bytes_.substr(kWord * (1 + children()), end_of(child, start));
    const size_t first = jsonb::first_byte(type, start);
    return {type, before.substr(std::min(first, before.size()))};
  }

  std::string_view bytes_;
  uint32_t head_;
};

}  // namespace colonnade::codec
