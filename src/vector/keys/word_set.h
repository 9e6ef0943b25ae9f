#pragma once

#include "vector/vector.h"

namespace colonnade {

// Some integers, as a bit for each in their range. Where they are not too sparse, that is smaller than a hash table,
// needs no comparison of keys, and is read in order by keys that come in order.
class WordSet {
 public:
  // Whether making one is likely to pay once so many rows have been looked up some other way.
  static bool pays(const Vector& members, uint64_t rows, size_t memory_limit);

  bool empty() const { return blocks_.empty(); }
  // The last block has no member.
  uint32_t size() const { return blocks_[blocks_.size() - 1] >> 32; }
  void clear() { blocks_.clear(); }
  // There is at least one, and none is NULL. They may repeat.
  void assign(const Vector& members);

  // The rows that are not NULL, and are members.
  Rows select(const Vector& words, Arena& arena) const;
  // For each row that is not NULL and is a member: how many others are less. Otherwise `absent`.
  uint32_t* ranks(const Vector& words, uint32_t absent, Arena& arena) const;

 private:
  Bounds range_;
  GrowingArray<uint64_t> blocks_;  // As simd::BitBlocks has them.
};

}  // namespace colonnade
