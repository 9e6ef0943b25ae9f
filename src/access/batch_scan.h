// A scan that yields up to a vector of rows at a time, still encoded. Server-style.
#pragma once

#include <cstdint>
#include <span>

#include "access/shared_scan_position.h"
#include "codec/column_reader.h"
#include "pg/server.h"

extern "C" {
#include "access/htup.h"
#include "utils/snapshot.h"
}

namespace colonnade::access {

// The visible rows of one stored vector, or some rows that are not sealed yet. Never empty.
struct Batch {
  bool sealed;

  // If sealed:
  uint64_t group_serial;   // Changes whenever BatchScan::column() gives readers of another row group.
  uint32_t vector;         // Within the row group.
  uint32_t vector_rows;    // Visible or not.
  uint32_t visible_rows;   // The bits set in `visible`.
  codec::RowMask visible;  // Valid also where all rows are visible.

  // If not: at most codec::kVectorRows heap tuples, with t_self set. They may hold toasted values, and may have fewer
  // attributes than the table, as any heap tuple may.
  std::span<HeapTupleData> tuples;
};

class BatchScan {
 public:
  enum class Order : uint8_t {
    kTable,  // Close to the order of insertion.
    kAny,    // Unsealed rows are held back until they fill a batch.
  };

  // Lives in the current memory context. `snapshot` is an MVCC snapshot. `shared` is null in a serial scan.
  // Takes the predicate lock and counts the statistics of a sequential scan.
  static BatchScan* begin(Relation table, Snapshot snapshot, Order order, SharedScanPosition* shared);

  // Null at the end. A batch lasts until the next call.
  const Batch* next();
  void rescan();
  // Releases the pins. Not needed after an error.
  void end();

  // Whether a row of a sealed batch's row group has been deleted, updated or locked.
  bool group_has_changes();

  // The column with this zero-based index in a sealed batch's row group. Null if the group is older than the column,
  // whose value is then the attribute's missing value or NULL. Unlike the methods above, this one and the reader's are
  // ordinary C++ and need no pg_call().
  codec::ColumnReader* column(int index);
  // Says that the column's values, not only its bounds, are about to be read, so that the pages of this and the next
  // vectors come through a read stream. Cheap to repeat. Ordinary C++.
  void will_decode(int index);
  // One value of a sealed batch, as heap would give it, until the next call for that column. Ordinary C++.
  Datum datum(int index, uint32_t row, bool& is_null);
  // The TID of a row of a sealed batch. Ordinary C++.
  ItemPointerData tid(uint32_t row);

 private:
  struct State;
  State* state_ = nullptr;
};

}  // namespace colonnade::access
