// Copies of windows, for a scan that is run again and again with one snapshot, as in a correlated subquery.
//
// A window of unsealed rows costs a copy of each row, and so more than a page of heap does. One of a row group is cheap
// to read again, and is not kept.
#pragma once

#include "mvcc/window.h"

namespace colonnade::mvcc {

// Server-style. A table may have many partitions, so all of a process's scans share one work_mem.
class KeptWindows {
 public:
  // The window that `rows` begin with, or null. It lasts until another is offered.
  const Window* find(storage::RowRange rows) const;
  // Only windows that come in row order are kept.
  void offer(const Window& window);
  void forget();

 private:
  struct Copies;

  MemoryContext parent_ = CurrentMemoryContext;
  Copies* copies_ = nullptr;
};

}  // namespace colonnade::mvcc
