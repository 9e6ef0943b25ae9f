#pragma once

#include "storage/row_number.h"

extern "C" {
#include "utils/tuplesort.h"
}

namespace colonnade::admin {

// Sorts pairs of a version and the row of its copy, so that neighbours can share a delta item. Server-style.
class MoveLinks {
 public:
  MoveLinks();

  void add(const ItemPointerData& original, storage::RowNumber copy);
  void sort() { tuplesort_performsort(sort_); }
  // False at the end.
  bool next(ItemPointerData& original, storage::RowNumber& copy);
  void end() { tuplesort_end(sort_); }

 private:
  static constexpr int kGenerationBits = 8;

  Tuplesortstate* sort_;
  TupleTableSlot* input_;
  TupleTableSlot* output_;
};

}  // namespace colonnade::admin
