#pragma once

#include "exec/sort/row_order.h"

namespace colonnade::exec {

// Cuts an order into buckets of about equal size, going by a sample of the rows. A key that is common gets a bucket of
// its own, so that every other bucket is smaller than the whole.
class Splitters {
 public:
  Splitters(const RowOrder& order, const RowStore& rows, size_t memory_limit);

  void sample(const RowStore& rows);
  // Once the sample is complete.
  void choose();

  const uint32_t* buckets_of(Batch& batch) const;
  // A bit for each bucket whose rows all tie.
  uint64_t tied_buckets() const { return tied_buckets_; }

 private:
  struct Cut {
    uint32_t row;   // Of the sample.
    bool is_after;  // Rows that tie with that one fall before the cut.
  };

  const int64_t* words_of(std::span<const Vector> keys, size_t index, Arena& arena) const;
  int compare(std::span<const Vector> keys, uint32_t row, uint32_t sampled) const;

  const RowOrder& order_;
  size_t memory_limit_;
  RowStore sample_;
  uint64_t stride_ = 1;  // One row of so many is sampled.
  uint64_t rows_to_pass_ = 0;

  std::vector<Vector> keys_;  // Of the sample.
  std::vector<Cut> cuts_;
  std::vector<int64_t> words_;         // The first key's coarse word at each cut, padded. Empty if there are none.
  std::vector<int64_t> second_words_;  // The same of the next key, if the first is an integer that several cuts share.
  uint64_t tied_buckets_ = 0;
  Arena arena_;
};

}  // namespace colonnade::exec
