// Visits some or all of the rows that a snapshot sees. Server-style.
#pragma once

#include <algorithm>
#include <cstdint>

#include "access/slot.h"
#include "mvcc/row_census.h"

extern "C" {
#include "common/pg_prng.h"
#include "storage/procarray.h"
}

namespace colonnade::access {

// Stores in `slot` about one in `stride` of `rows`, the same ones each time, and calls `visit()` for each.
template <class Visit>
void visit_rows(Relation table, Snapshot snapshot, storage::RowRange rows, uint64_t stride, TupleTableSlot* slot,
                Visit visit) {
  mvcc::SnapshotJudge judge(table, snapshot);
  mvcc::RowCursor cursor(table, judge, mvcc::RowCursor::Order::kRowNumber);
  cursor.reset(rows);
  // Uneven steps, since data often repeats with a period.
  pg_prng_state random;
  pg_prng_seed(&random, uint64_t(rows.begin));
  for (const mvcc::CursorRow* row = cursor.next(); row != nullptr;
       row = cursor.next_after(stride > 1 ? pg_prng_uint64_range(&random, 0, 2 * (stride - 1)) : 0)) {
    store_cursor_row(slot, table, *row);
    visit();
  }
  ExecClearTuple(slot);
  cursor.release();
  cursor.groups().destroy();
}

inline uint64_t stride_for(uint64_t rows, uint64_t wanted) { return std::max<uint64_t>(1, rows / wanted); }

// The same for about `wanted` rows of the whole table.
template <class Visit>
void sample_rows(Relation table, Snapshot snapshot, uint64_t wanted, TupleTableSlot* slot, Visit visit) {
  const uint64_t rows = mvcc::count_rows(table, GetOldestNonRemovableTransactionId(table)).live;
  visit_rows(table, snapshot, {storage::kFirstRow, storage::end_row(table)}, stride_for(rows, wanted), slot, visit);
}

}  // namespace colonnade::access
