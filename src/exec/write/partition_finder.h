#pragma once

#include <vector>

#include "vector/datums.h"

extern "C" {
#include "partitioning/partdefs.h"
#include "utils/relcache.h"
}

namespace colonnade::exec {

// Finds the partitions of rows, one level below a partitioned table.
class PartitionFinder {
 public:
  static constexpr int kNone = -1;

  // Server-style.
  static bool has_columns_as_keys(Relation table);

  PartitionFinder(Relation table, PartitionDesc partitions);

  // For each row, the index of its partition or kNone. There is a vector for each key.
  std::span<const int> find(std::span<const Vector> keys, Arena& arena);

 private:
  int or_default(int index) const;
  int find_word(int64_t word) const;
  int find_datums(Datum* values, bool* nulls) const;
  void find_words(const Vector& key, std::span<int> found) const;

  PartitionKey key_;
  PartitionBoundInfo bounds_;
  std::vector<ValueType> types_;
  // For one key that sorts as an integer: its finite bounds, and how many bounds come before those.
  bool has_words_ = false;
  std::vector<int64_t> words_;
  int first_word_ = 0;
  ScratchContext scratch_;
};

}  // namespace colonnade::exec
