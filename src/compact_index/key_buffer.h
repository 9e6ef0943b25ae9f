#pragma once

#include "compact_index/entry.h"
#include "pg/memory.h"
#include "vector/arena.h"

namespace colonnade::compact_index {

// Copies of entries, none of them long. Made with pg::make(), and server-style but for sort().
class KeyBuffer {
 public:
  void append(const Shape& shape, const Entry& entry);

  size_t size() const { return rows_.size(); }
  Entry operator[](size_t index) const { return {&values_[index * columns_], &nulls_[index * columns_], rows_[index]}; }
  // With what sorting will take.
  size_t memory_bytes() const;

  // The places of the entries, in the index's order. They last as long as the buffer.
  std::span<const uint32_t> sort(const Shape& shape);

 private:
  Datum copy_of(const CompactAttribute& column, Datum value);

  size_t columns_ = 0;
  GrowingArray<Datum> values_;
  GrowingArray<bool> nulls_;
  GrowingArray<RowNumber> rows_;
  Arena bytes_;
  GrowingArray<uint32_t> order_;
};

}  // namespace colonnade::compact_index
