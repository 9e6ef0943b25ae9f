// Walks the versions that a judge takes, one at a time, in either direction.
#pragma once

#include <cstdint>

#include "mvcc/window.h"

namespace colonnade::mvcc {

// Lasts until the cursor moves.
struct CursorRow {
  storage::RowNumber row;
  storage::Generation generation;
  Verdict verdict;
  const storage::RowHeader* header;
  bool has_group_header;  // The header's xmin is then the group's, and its t_ctid is unset.

  const storage::GroupShape* group;  // Null where the values are in `tuple`.
  uint32_t position;
  HeapTupleData tuple;

  ItemPointerData tid() const { return make_tid(row, generation); }
};

// Heap returns rows in the order of their writing. A table that is one window long can afford the same.
void order_small_table(Window& window, storage::RowNumber table_end);

class RowCursor {
 public:
  enum class Order : uint8_t { kRowNumber, kLikeHeap };

  RowCursor(Relation table, Judge& judge, Order order) : windows_(table, judge), order_(order) {}

  // Stands before the first of `rows`. Going back from there starts at the last.
  void reset(storage::RowRange rows);

  // Null at either end.
  const CursorRow* next() { return ++at_ < int(steps_.size()) || read_forward() ? current() : nullptr; }
  const CursorRow* previous();
  // Passes over `count` rows, whole windows at a time.
  const CursorRow* next_after(uint64_t count);

  void release() { windows_.release(); }
  storage::LazyGroupReader& groups() { return windows_.groups(); }

 private:
  // Below kVectorRows, a row of the window's vector; from there on, a listed version.
  using Step = uint16_t;

  void read(storage::RowRange rows);
  bool read_forward();
  bool read_backward(storage::RowNumber end);
  const CursorRow* current();

  WindowReader windows_;
  Order order_;
  storage::RowRange rows_{};
  storage::RowRange window_rows_{};
  const Window* window_ = nullptr;
  pg::Array<Step> steps_;
  int at_ = 0;
  CursorRow row_{};
};

}  // namespace colonnade::mvcc
