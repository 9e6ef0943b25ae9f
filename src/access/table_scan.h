// The access method's scans that go a row at a time: sequential, TID range, bitmap and sample.
#pragma once

#include "access/shared_scan_position.h"
#include "mvcc/row_cursor.h"
#include "mvcc/row_lookup.h"

extern "C" {
#include "access/relscan.h"
#include "access/tableam.h"
}

namespace colonnade::access {

// Gives the rows of a range, or this process's share of a parallel scan.
class RangeWalk {
 public:
  RangeWalk(Relation table, mvcc::Judge& judge, mvcc::RowCursor::Order order)
      : table_(table), cursor_(table, judge, order) {}

  void start(storage::RowRange rows) {
    shared_ = nullptr;
    cursor_.reset(rows);
  }
  void start(SharedScanPosition& shared) {
    start(storage::RowRange{});
    shared_ = &shared;
  }

  const mvcc::CursorRow* next();
  mvcc::RowCursor& cursor() { return cursor_; }
  void end();

 private:
  Relation table_;
  mvcc::RowCursor cursor_;
  SharedScanPosition* shared_ = nullptr;
};

struct AnalyzeState;
struct BitmapState;

struct TableScan {
  TableScan(const TableScanDescData& description, mvcc::RowCursor::Order order);

  TableScanDescData base;
  MemoryContext context = CurrentMemoryContext;
  storage::RowNumber end{};  // Rows from here on are newer than the scan.
  bool started = false;
  CommandId command = InvalidCommandId;  // The snapshot's, at the last start.
  mvcc::SnapshotJudge judge;
  RangeWalk walk;

  mvcc::RowLookup lookup;  // For the scans that are given blocks.
  BlockNumber sample_block = InvalidBlockNumber;
  BitmapState* bitmap = nullptr;
  TupleTableSlot* open_slot = nullptr;  // The one that a bitmap scan has told to keep its group open.
  AnalyzeState* analyze = nullptr;
};

inline TableScan& table_scan_of(TableScanDesc scan) { return *reinterpret_cast<TableScan*>(scan); }
SharedScanPosition& shared_position_of(ParallelTableScanDesc parallel);

// The access method's callbacks of the same names.
TableScanDesc scan_begin(Relation table, Snapshot snapshot, int key_count, ScanKeyData* keys,
                         ParallelTableScanDesc parallel, uint32 flags);
void scan_end(TableScanDesc scan);
void scan_rescan(TableScanDesc scan, ScanKeyData* keys, bool set_params, bool allow_strategy, bool allow_sync,
                 bool allow_pagemode);
bool scan_getnextslot(TableScanDesc scan, ScanDirection direction, TupleTableSlot* slot);
void scan_set_tidrange(TableScanDesc scan, ItemPointer first, ItemPointer last);
bool scan_getnextslot_tidrange(TableScanDesc scan, ScanDirection direction, TupleTableSlot* slot);
bool tuple_tid_valid(TableScanDesc scan, ItemPointer tid);
Size parallelscan_estimate(Relation table);
Size parallelscan_initialize(Relation table, ParallelTableScanDesc parallel);
void parallelscan_reinitialize(Relation table, ParallelTableScanDesc parallel);
bool scan_sample_next_block(TableScanDesc scan, SampleScanState* sample);
bool scan_sample_next_tuple(TableScanDesc scan, SampleScanState* sample, TupleTableSlot* slot);

}  // namespace colonnade::access
