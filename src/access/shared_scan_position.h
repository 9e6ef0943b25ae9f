// Shares a table's rows out among the processes of a parallel scan. Server-style.
#pragma once

#include <cstdint>

#include "storage/row_number.h"

extern "C" {
#include "port/atomics.h"
#include "utils/snapshot.h"
}

namespace colonnade::access {

// Lives in shared memory.
struct SharedScanPosition {
  pg_atomic_uint64 next_row;
  uint64_t end_row;
  bool keeps_groups_whole;  // It may be set after reset().

  // By the leader, before the workers start, and again for a rescan. A serializable `snapshot` gets its lock on the
  // table first: no process will see a later row, so its writer must find that lock.
  void reset(Relation table, Snapshot snapshot);
  // The next rows for this process. Empty at the end.
  storage::RowRange claim(Relation table);
};

}  // namespace colonnade::access
