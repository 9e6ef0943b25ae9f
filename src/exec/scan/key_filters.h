// Drops the scanned rows whose integer keys the joins above don't have, before any condition or other join sees them.
// The scan doesn't ask where a condition could fail for one of those rows, as it would on heap.
//
// The filter that has passed the fewest rows goes first. One that passes most of them rests for a while, since its join
// tests them again.
#pragma once

#include <vector>

#include "exec/scan/column_test.h"
#include "vector/keys/word_set.h"

namespace colonnade::exec {

class KeyFilters {
 public:
  void add(int column, Operand keys) { filters_.push_back({column, std::move(keys)}); }
  Rows narrow(Batch& batch, Rows rows);
  // Frees its sets. The keys may then change.
  void clear();

 private:
  struct Filter {
    int column;
    Operand keys;
    WordSet set;
    uint64_t rows_offered = 0;
    double share_passed = 0;  // Lately.
    int batches_to_rest = 0;
  };

  bool is_ready(Filter& filter, uint32_t rows) const;

  std::vector<Filter> filters_;
};

}  // namespace colonnade::exec
