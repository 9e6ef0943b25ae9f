#pragma once

#include "access/order/row_order.h"

struct Tuplesortstate;

namespace colonnade::access {

class ZOrder;

// Sorts a table's tuples, with their headers and TIDs, within maintenance_work_mem. Server-style.
class RowSorter {
 public:
  RowSorter(Relation table, const RowOrder& order);

  void put(HeapTuple tuple);
  // The caller performs the sort, and ends it.
  Tuplesortstate* state() const { return sort_; }
  // Null at the end. Lasts until the next call.
  HeapTuple next();

 private:
  Relation table_;
  RowOrder order_;
  ZOrder* z_order_ = nullptr;
  NullableDatum* keys_;
  Tuplesortstate* sort_;
  // What is sorted: the place on the Z-order curve, the keys, and the whole tuple as bytes.
  TupleTableSlot* input_;
  TupleTableSlot* output_;
  HeapTupleData current_{};
};

}  // namespace colonnade::access
