#pragma once

#include <memory>
#include <vector>

#include "vector/keys/key_index.h"
#include "vector/row_store.h"

namespace colonnade::exec {

// The build side of a hash join: its rows, chained by key.
class JoinTable {
 public:
  static constexpr uint32_t kNoRow = KeyIndex::kAbsent;

  struct Keeping {
    bool one_row_per_key;  // Only enough to tell which keys there are.
    bool keeps_null_keys;  // Though such a row matches nothing.
  };

  JoinTable(std::vector<Equality> keys, size_t memory_limit, Keeping keeping);

  RowStore& rows() { return rows_; }
  KeyIndex& index() { return index_; }
  size_t bytes() const;
  // Changes when it is cleared.
  uint64_t identity() const { return identity_; }

  void append(Batch& batch, std::span<const Vector> keys);
  // After the last append().
  void finish();
  void clear();
  void release_memory();
  // The rows with one key come newest first, as in PostgreSQL's hash join, until this is called.
  void reverse_chains();

  // The first row with each of these keys, or kNoRow.
  const uint32_t* find(std::span<const Vector> keys, Arena& arena);
  // The same for a key of the index.
  uint32_t first(uint32_t key) const { return next_.empty() ? key : first_[key]; }
  // The next row with the same key, or kNoRow.
  uint32_t next(uint32_t row) const { return next_.empty() ? kNoRow : next_[row]; }
  bool has_one_key() const { return waiting_keys_.empty() && index_.size() <= 1; }
  bool has_unique_keys() const { return next_.empty(); }

  Vector column(int index, std::span<const uint32_t> rows, Arena& arena);

 private:
  // A column of bytes as codes, which lets the operators above work on each distinct value once.
  struct Encoded {
    uint64_t rows_fetched = 0;
    std::unique_ptr<KeyIndex> dictionary;
    GrowingArray<uint32_t> codes;
  };

  void append_new_keys(Batch& batch, const uint32_t* numbers, Rows keyed);
  void index_waiting_keys();
  void link(const uint32_t* numbers, Rows rows, uint32_t first_row, uint32_t size);
  void encode(const ColumnStore& column, Encoded& encoded);

  size_t memory_limit_;
  Keeping keeping_;
  uint64_t identity_ = new_dictionary();
  KeyIndex index_;
  RowStore rows_;
  // One for each row, while there is plenty of memory. An index that knows all its integers needs no hash table.
  GrowingArray<int64_t> waiting_keys_;
  // Both are empty as long as each row has a key of its own, whose number is then the row's.
  GrowingArray<uint32_t> first_;
  GrowingArray<uint32_t> next_;
  std::vector<Encoded> encoded_;
};

}  // namespace colonnade::exec
