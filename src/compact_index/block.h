// A block: [its first entry, as an index tuple that is marked][count: 2][each column][row numbers]. A column is
// [has NULLs: 1][if so, integers: 1 for each], and then [integers] or [strings], as codec/key_block.h has them.
// Server-style.
#pragma once

#include <optional>

#include "compact_index/entry.h"
#include "pg/memory.h"

namespace colonnade::compact_index {

// For any item of a leaf.
inline bool is_block(ItemBytes item) {
  return (reinterpret_cast<const IndexTupleData*>(item.data())->t_info & INDEX_AM_RESERVED_BIT) != 0;
}
uint32_t entries_in(const Shape& shape, ItemBytes item);

// The bytes of its values, if it can be in a block. One that is long or compressed can't.
std::optional<size_t> packable_bytes(const Shape& shape, const Entry& entry);

// Makes the items of a leaf from entries in order: blocks of about the same size, and loose tuples for the others.
// They are allocated in the current context.
class Packer {
 public:
  explicit Packer(const Shape& shape);

  void pack(std::span<const Entry> entries, pg::Array<ItemBytes>& items);
  // One item, for entries that are known to fit a block.
  ItemBytes encode(std::span<const Entry> entries) const;

 private:
  void pack_small(std::span<const Entry> entries, size_t longest, pg::Array<ItemBytes>& items);

  const Shape* shape_;
  size_t expected_entries_;  // In a block.
};

// Its memory is in the context that was current when it was made, and serves for one block after another.
class DecodedBlock {
 public:
  void decode(const Shape& shape, ItemBytes item);

  uint32_t size() const { return count_; }
  Entry operator[](uint32_t index) const { return {&words_[index], &nulls_[index], RowNumber{rows_[index]}, count_}; }

 private:
  uint32_t count_ = 0;
  pg::Array<Datum> words_;
  const Datum* rows_ = nullptr;
  pg::Array<bool> nulls_;
  pg::Array<char> encoded_;
  pg::Array<char> strings_;
};

}  // namespace colonnade::compact_index
