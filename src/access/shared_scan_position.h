// Shares a table's rows out among the processes of a parallel scan. Server-style.
#pragma once

#include <cstdint>

#include "storage/row_number.h"

extern "C" {
#include "port/atomics.h"
}

namespace colonnade::access {

// Lives in shared memory.
struct SharedScanPosition {
  pg_atomic_uint64 next_row;
  uint64_t end_row;

  // By the leader, before the workers start, and again for a rescan.
  void reset(Relation table);
  // The next rows for this process. Empty at the end.
  storage::RowRange claim(Relation table);
};

}  // namespace colonnade::access
