// Walks the versions that a judge takes, one at a time, in either direction.
#pragma once

#include <cstdint>

#include "mvcc/kept_windows.h"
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
// Returns whether it is one.
bool order_small_table(Window& window, storage::RowNumber table_end);

class RowCursor {
 public:
  enum class Order : uint8_t {
    kRowNumber,
    // For the whole table. An SQL cursor finds its place again by counting rows, so their order must not change as the
    // table grows or shrinks. The first read fixes it, and a small table is not read again.
    kLikeHeap,
  };

  RowCursor(Relation table, Judge& judge, Order order) : windows_(table, judge), order_(order) {}

  // Stands before the first of `rows`. Going back from there starts at the last.
  void reset(storage::RowRange rows);

  // One of these comes before a reset that starts a scan again: the second if the judge may have changed its mind.
  void expect_same_rows() { is_repeated_ = has_read_ && order_ == Order::kLikeHeap; }
  void forget_order();
  // Null at either end.
  const CursorRow* next() { return ++at_ < int(steps_.size()) || read_forward() ? current() : nullptr; }
  const CursorRow* previous();
  // Passes over `count` rows, whole windows at a time.
  const CursorRow* next_after(uint64_t count);

  void release() { windows_.release(); }
  void end();
  storage::LazyGroupReader& groups() { return windows_.groups(); }

 private:
  // Below kVectorRows, a row of the window's vector; from there on, a listed version.
  using Step = uint16_t;

  const Window& window_at(storage::RowRange rows);
  void read(storage::RowRange rows);
  bool read_forward();
  bool read_backward(storage::RowNumber end);
  const CursorRow* current();

  WindowReader windows_;
  Order order_;
  storage::RowRange rows_{};
  storage::RowRange window_rows_{};
  const Window* window_ = nullptr;
  const Window* whole_table_ = nullptr;
  bool has_read_ = false;
  KeptWindows kept_;
  bool is_repeated_ = false;
  pg::Array<Step> steps_;
  int at_ = 0;
  CursorRow row_{};
};

}  // namespace colonnade::mvcc
