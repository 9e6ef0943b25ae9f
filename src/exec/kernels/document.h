// Reads a stored jsonb in place.
//
// A container is [count and flags: u32][an entry for each child: u32][the children's bytes]. An entry has the child's
// type, and its length or, now and then, its end. An object's children are its keys, shortest first, and then their
// values. Numbers and containers are padded to start at a multiple of four. Damage gives wrong values, never a read
// out of bounds.
#pragma once

#include <algorithm>
#include <optional>
#include <string_view>

#include "codec/bytes.h"
#include "pg/server.h"

extern "C" {
#include "utils/jsonb.h"
}

namespace colonnade::exec {

struct DocumentValue {
  uint32_t type;           // One of the JENTRY_IS constants.
  std::string_view bytes;  // A number's begin with its length.
};

class Document {
 public:
  explicit Document(std::string_view bytes) : bytes_(bytes), head_(bytes.size() < kWord ? 0 : word(0)) {
    if (children() >= bytes.size() / kWord) head_ = 0;
  }

  bool is_object() const { return (head_ & JB_FOBJECT) != 0; }
  // An array of one that stands for its element.
  bool is_scalar() const { return (head_ & JB_FSCALAR) != 0; }
  uint32_t size() const { return head_ & JB_CMASK; }

  // An array's element, or an object's key.
  DocumentValue operator[](uint32_t child) const { return between(child, start_of(child)); }
  DocumentValue value(uint32_t member) const { return (*this)[size() + member]; }

  std::optional<DocumentValue> find(std::string_view key) const {
    // Few keys are quicker to walk through, since a search must add up lengths for each one that it tries.
    uint32_t first = 0;
    for (uint32_t end = is_object() ? size() : 0; end - first > JB_OFFSET_STRIDE;) {
      const uint32_t middle = first + (end - first) / 2;
      const std::string_view other = (*this)[middle].bytes;
      (std::pair(other.size(), other) <= std::pair(key.size(), key) ? first : end) = middle;
    }
    const uint32_t end = is_object() ? std::min(size(), first + JB_OFFSET_STRIDE) : 0;
    for (uint32_t child = first, start = start_of(first); child < end; start = end_of(child++, start)) {
      if (end_of(child, start) - start == key.size() && between(child, start).bytes == key) return value(child);
    }
    return std::nullopt;
  }

 private:
  static constexpr size_t kWord = sizeof(uint32_t);

  uint32_t word(size_t index) const {
    return codec::load<uint32_t>(reinterpret_cast<const uint8_t*>(bytes_.data()) + kWord * index);
  }
  uint32_t children() const { return is_object() ? 2 * size() : size(); }
  uint32_t end_of(uint32_t child, uint32_t start) const {
    const uint32_t entry = word(1 + child);
    return JBE_OFFLENFLD(entry) + (JBE_HAS_OFF(entry) ? 0 : start);
  }
  uint32_t start_of(uint32_t child) const {
    uint32_t start = 0;
    for (bool is_end = false; child > 0 && !is_end; --child) {
      start += JBE_OFFLENFLD(word(child));
      is_end = JBE_HAS_OFF(word(child));
    }
    return start;
  }
  DocumentValue between(uint32_t child, uint32_t start) const {
    const uint32_t type = word(1 + child) & JENTRY_TYPEMASK;
    const std::string_view before = bytes_.substr(kWord * (1 + children()), end_of(child, start));
    const size_t first = type == JENTRY_ISNUMERIC || type == JENTRY_ISCONTAINER ? INTALIGN(start) : start;
    return {type, before.substr(std::min(first, before.size()))};
  }

  std::string_view bytes_;
  uint32_t head_;
};

}  // namespace colonnade::exec
