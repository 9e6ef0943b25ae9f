// Values on their way into a file, nearly in Arrow's layout: only NULLs and booleans take a byte instead of a bit.
#pragma once

#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>
#include <vector>

#include "interchange/data/field.h"

namespace colonnade::interchange {

class ArrayBuffer {
 public:
  explicit ArrayBuffer(const Field& field);

  void append_null();
  template <class T>
  void append(const T& value) {
    append_bytes({reinterpret_cast<const char*>(&value), sizeof(T)});
  }
  // A value of any length, or of the field's width.
  void append_bytes(std::string_view bytes);
  // Ends a list or struct, whose parts have been appended to the children.
  void close_nested();

  // The same for many rows. `nulls` is null, or has a byte for each row that is not zero where the row is NULL.
  // Each word is cut or sign-extended to the field's width.
  void append_words(std::span<const int64_t> words, const uint8_t* nulls);
  void append_strings(std::span<const std::string_view> strings, const uint8_t* nulls);

  void clear();

  int64_t length() const { return std::ssize(valid_); }
  size_t size_in_bytes() const;
  std::span<const uint8_t> valid() const { return valid_; }
  std::span<const uint8_t> values() const { return {values_.data(), used_}; }
  // Empty unless the values are lists, or bytes of any length.
  std::span<const int32_t> offsets() const { return offsets_; }
  std::span<ArrayBuffer> children() { return children_; }
  std::span<const ArrayBuffer> children() const { return children_; }

 private:
  uint8_t* extend_values(size_t bytes);
  void append_validity(size_t rows, const uint8_t* nulls);
  void close_row(bool valid);

  Kind kind_;
  int width_;
  std::vector<uint8_t> valid_;
  std::vector<uint8_t> values_;  // Keeps its size when cleared, to spare zeroing it again.
  size_t used_ = 0;
  std::vector<int32_t> offsets_;
  std::vector<ArrayBuffer> children_;
};

}  // namespace colonnade::interchange
