// For a sort of which only the first few rows with each value of the leading keys are wanted: drops most of the others.
//
// Each group has a heap of its best coarse words of the next key. A row that is worse than all of a full heap is
// dropped, as it arrives or when the rows that were kept have grown fivefold. Rows that tie stay.
#pragma once

#include <functional>

#include "exec/sort/sorter.h"
#include "vector/keys/key_index.h"

namespace colonnade::exec {

class FirstRows {
 public:
  static constexpr uint32_t kMaxWanted = 256;

  // Whether it could drop any rows. `types` are those of the leading keys. Server-style.
  static bool helps(std::span<const SortKey> keys, std::span<const Oid> types);

  // The sorter, whose keys these are, gives the order and the columns.
  FirstRows(const Sorter& sorter, std::span<const SortKey> leading_keys, uint32_t wanted_rows, size_t memory_limit);

  using Sink = std::function<void(Batch& batch)>;
  // Passes on what is left of all the input's rows.
  void filter(BatchSource& input, const Sink& sink);

 private:
  void add(Batch& batch, const Sink& sink);
  void finish(const Sink& sink);
  const int64_t* words_of(Batch& batch);
  void note(const uint32_t* groups, const int64_t* words, Rows rows);
  int64_t threshold(uint32_t group) const { return heaps_[size_t{group} * wanted_rows_]; }
  void drop_beaten_rows();
  size_t bytes() const;

  const RowOrder& order_;
  uint32_t wanted_rows_;
  size_t memory_limit_;
  KeyIndex groups_;
  GrowingArray<int64_t> heaps_;  // The worst word comes first.
  int64_t arrivals_ = 0;         // Since it was last empty.
  int64_t rows_to_let_pass_ = 0;

  RowStore rows_;
  GrowingArray<uint32_t> row_groups_;
  GrowingArray<int64_t> row_words_;
  uint32_t survivors_ = 0;
};

}  // namespace colonnade::exec
