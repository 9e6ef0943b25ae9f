#pragma once

#include <span>

#include "vector/vector.h"

namespace colonnade {

// Entries are numbered in 32 bits, and a hash table has several slots for each.
inline constexpr uint32_t kMaxStoredRows = 1U << 29;

// Copies of the values of many vectors, numbered in the order of their arrival.
class ColumnStore {
 public:
  explicit ColumnStore(const ValueType& type) : type_(type) {}

  const ValueType& type() const { return type_; }
  uint32_t size() const { return size_; }
  size_t bytes() const;
  // These two are of values that are held as bytes, once they are detoasted.
  size_t longest() const { return longest_; }
  size_t expanded_size_of(uint32_t entry) const;

  void append(const Vector& vector, Arena& scratch);
  void clear();

  // These two last until clear().
  Vector gather(std::span<const uint32_t> entries, Arena& arena) const;
  Vector slice(uint32_t first, uint32_t count, Arena& arena) const {
    return gather(consecutive(first, count, arena), arena);
  }
  // These two last only until the next append().
  Vector all(Arena& arena) const;
  // The entries as codes. They can be decoded if the type is held as bytes and has nothing opaque here.
  Vector codes(std::span<const uint32_t> entries, Arena& arena) const;
  bool has_opaque() const { return !opaque_.empty(); }

 private:
  Vector stored() const;
  Vector at_one_scale(const Vector& stored, Arena& arena) const;
  Vector scaled_if_likely(const Vector& numerics, Arena& arena) const;
  void append_words(const Vector& vector);
  void append_scaled(const Vector& vector);
  void append_bytes(const Vector& vector);
  void append_flags(GrowingArray<uint8_t>& stored, const uint8_t* flags, uint32_t count) const;
  void unscale();

  ValueType type_;
  uint32_t size_ = 0;
  uint64_t dictionary_ = new_dictionary();

  GrowingArray<int64_t> words_;
  Bounds bounds_;
  // Numerics are words, each at its own display scale, until one doesn't fit. Then they are all bytes.
  uint8_t scale_ = 0;
  GrowingArray<uint8_t> scales_;  // Empty while all have `scale_`.
  mutable uint8_t scalings_to_skip_ = 0;

  GrowingArray<std::string_view> bytes_;
  Arena contents_;
  size_t longest_ = 0;

  GrowingArray<uint8_t> nulls_;  // These two are empty while no row is flagged.
  GrowingArray<uint8_t> opaque_;
};

}  // namespace colonnade
