// Reads a stored array in place. Damage gives wrong values, never a read out of bounds.
//
// It is [dimensions][offset of the data, or 0][element type][each dimension's size][each one's first subscript], all of
// 32 bits, and then a bit for each element that is not NULL if there is that offset, and those elements, aligned.
#pragma once

#include <optional>

#include "codec/bytes.h"
#include "vector/datum_parts.h"
#include "vector/vector.h"

namespace colonnade::exec {

struct ElementType {
  ValueType type;
  uint32_t alignment;

  // Empty for a cstring.
  static std::optional<ElementType> of(Oid element);
  // As a vector has it. Only for a type that is passed by value.
  int64_t word_in(std::string_view element) const {
    const int64_t word = word_of(codec::load_short(element.data(), element.size()), type.length);
    return type.is_float4() ? widen_float(word) : word;
  }
};

class StoredArray {
 public:
  StoredArray() = default;
  StoredArray(std::string_view bytes, const ElementType& element);

  static Oid element_type_in(std::string_view bytes) { return word_at(bytes, 2); }
  uint32_t dimensions() const { return dimensions_; }
  uint32_t size() const { return size_; }
  // These two count dimensions from 0.
  int32_t size_of(uint32_t dimension) const { return int32_t(word_at(bytes_, 3 + dimension)); }
  int32_t first_subscript(uint32_t dimension) const { return int32_t(word_at(bytes_, 3 + dimensions_ + dimension)); }

  bool done() const { return next_ >= size_; }
  // Empty for NULL.
  std::optional<std::string_view> next() {
    const uint32_t place = next_++;
    if (!present_.empty() && (present_[place / 8] >> place % 8 & 1) == 0) return std::nullopt;
    size_t head = 0;
    size_t length = length_;
    if (length_ < 0) {
      const bool is_short = !data_.empty() && VARATT_IS_1B(data_.data());
      head = is_short ? VARHDRSZ_SHORT : VARHDRSZ;
      length = is_short ? VARSIZE_1B(data_.data()) : word_at(data_, 0) >> 2;
    }
    const std::string_view element = data_.substr(0, length);
    data_.remove_prefix(std::min<size_t>(TYPEALIGN(alignment_, length), data_.size()));
    return element.size() < std::max(head, length) ? std::nullopt : std::optional(element.substr(head));
  }
  void skip(uint32_t count);

 private:
  static uint32_t word_at(std::string_view bytes, size_t index) {
    return (index + 1) * sizeof(uint32_t) <= bytes.size() ? codec::load<uint32_t>(&bytes[index * sizeof(uint32_t)]) : 0;
  }

  std::string_view bytes_;
  std::string_view present_;
  std::string_view data_;
  int length_ = 0;
  uint32_t alignment_ = 1;
  uint32_t dimensions_ = 0;
  uint32_t size_ = 0;
  uint32_t next_ = 0;
};

// Makes a vector of elements, which stay where they are.
class ElementCollector {
 public:
  ElementCollector(const ElementType& element, uint32_t capacity, Arena& arena)
      : element_(element),
        arena_(arena),
        bytes_(arena.filled(capacity, arena.copy(""))),
        nulls_(arena.array<uint8_t>(capacity)) {}

  void append(std::optional<std::string_view> element) {
    if (element) bytes_[size_] = *element;
    nulls_[size_++] = element ? 0 : 1;
  }
  Vector finish();

 private:
  ElementType element_;
  Arena& arena_;
  std::string_view* bytes_;
  uint8_t* nulls_;
  uint32_t size_ = 0;
};

}  // namespace colonnade::exec
