#include <algorithm>
#include <span>

#include "access/bitmap_block.h"
#include "access/bitmap_scan.h"
#include "access/pending_inserts.h"
#include "access/row_fetch.h"
#include "access/slot.h"
#include "access/table_scan.h"
#include "pg/memory.h"
#include "pg/version/differences.h"

extern "C" {
#include "access/tsmapi.h"
#include "pgstat.h"
#include "storage/predicate.h"
#include "utils/snapmgr.h"
}

namespace colonnade::access {
namespace {

using storage::first_row_of;
using storage::kBlockRows;

struct ParallelScan {
  ParallelTableScanDescData base;
  SharedScanPosition position;
};

// The server may replace a snapshot that nobody has registered, and advances the command of a transaction's own.
bool sees_the_same_again(TableScan& scan) {
  const SnapshotData* snapshot = scan.base.rs_snapshot;
  return snapshot != nullptr && snapshot->snapshot_type == SNAPSHOT_MVCC && snapshot->regd_count > 0 &&
         std::exchange(scan.command, snapshot->curcid) == snapshot->curcid;
}

void restart(TableScan& scan, ScanKeyData* keys) {
  TableScanDescData& base = scan.base;
  if (keys != nullptr) std::copy_n(keys, base.rs_nkeys, base.rs_key);
  scan.started = false;
  scan.sample_block = InvalidBlockNumber;
  if ((base.rs_flags & SO_TYPE_BITMAPSCAN) != 0) {
    release_bitmap_pins(scan);
    return;
  }
  mvcc::RowCursor& cursor = scan.walk.cursor();
  if (sees_the_same_again(scan)) {
    cursor.expect_same_rows();
  } else {
    cursor.forget_order();
  }

  flush_if_read(base.rs_rd, storage::kAllRows, base.rs_snapshot);
  scan.end = storage::end_row(base.rs_rd);
  if ((base.rs_flags & SO_TYPE_SEQSCAN) != 0) pgstat_count_heap_scan(base.rs_rd);
}

bool matches_keys(const TableScanDescData& scan, TupleTableSlot* slot) {
  return std::ranges::all_of(std::span(scan.rs_key, scan.rs_nkeys), [&](ScanKeyData& key) {
    bool is_null = false;
    const Datum value = slot_getattr(slot, key.sk_attno, &is_null);
    return !is_null && (key.sk_flags & SK_ISNULL) == 0 &&
           DatumGetBool(FunctionCall2Coll(&key.sk_func, key.sk_collation, value, key.sk_argument));
  });
}

// A dirty snapshot tells its reader whom to wait for, and must tell it of this row, not of the window's last.
bool judge_again(const TableScanDescData& scan, const mvcc::CursorRow& row, TupleTableSlot* slot) {
  const HeapTupleHeaderData* header = row.header->get();
  if (!HeapTupleHeaderXminCommitted(header) || (header->t_infomask & HEAP_XMAX_INVALID) == 0)
    return tuple_satisfies_snapshot(scan.rs_rd, slot, scan.rs_snapshot);
  scan.rs_snapshot->xmin = scan.rs_snapshot->xmax = InvalidTransactionId;
  scan.rs_snapshot->speculativeToken = 0;
  return true;
}

// Stores the next row that `wanted(slot)` accepts.
template <class Wanted>
bool step(TableScan& scan, ScanDirection direction, TupleTableSlot* slot, Wanted wanted) {
  while (const mvcc::CursorRow* row =
             ScanDirectionIsBackward(direction) ? scan.walk.cursor().previous() : scan.walk.next()) {
    store_cursor_row(slot, scan.base.rs_rd, *row);
    if (scan.base.rs_snapshot->snapshot_type == SNAPSHOT_DIRTY && !judge_again(scan.base, *row, slot)) continue;
    if (!wanted()) continue;
    pgstat_count_heap_getnext(scan.base.rs_rd);
    return true;
  }
  scan.walk.cursor().release();  // An Append keeps every partition's scan open until the query ends.
  ExecClearTuple(slot);
  return false;
}

}  // namespace

const mvcc::CursorRow* RangeWalk::next() {
  const mvcc::CursorRow* row = cursor_.next();
  while (row == nullptr && shared_ != nullptr) {
    const storage::RowRange rows = shared_->claim(table_);
    if (rows.empty()) break;
    cursor_.reset(rows);
    row = cursor_.next();
  }
  return row;
}

void RangeWalk::end() { cursor_.end(); }

TableScan::TableScan(const TableScanDescData& description, mvcc::RowCursor::Order order)
    : base(description), judge(base.rs_rd, base.rs_snapshot), walk(base.rs_rd, judge, order), lookup(base.rs_rd) {}

SharedScanPosition& shared_position_of(ParallelTableScanDesc parallel) {
  return reinterpret_cast<ParallelScan*>(parallel)->position;
}

TableScanDesc scan_begin(Relation table, Snapshot snapshot, int key_count, ScanKeyData* keys,
                         ParallelTableScanDesc parallel, uint32 flags) {
  RelationIncrementReferenceCount(table);
  if ((flags & (SO_TYPE_SEQSCAN | SO_TYPE_SAMPLESCAN)) != 0) PredicateLockRelation(table, snapshot);
  const TableScanDescData description{.rs_rd = table,
                                      .rs_snapshot = snapshot,
                                      .rs_nkeys = key_count,
                                      .rs_key = key_count > 0 ? pg::make_zeroed<ScanKeyData>(key_count) : nullptr,
                                      .rs_flags = flags,
                                      .rs_parallel = parallel};
  using Order = mvcc::RowCursor::Order;
  const bool whole_table = (flags & SO_TYPE_SEQSCAN) != 0 && parallel == nullptr;
  auto* scan =
      pg::make<TableScan>(CurrentMemoryContext, description, whole_table ? Order::kLikeHeap : Order::kRowNumber);
  restart(*scan, keys);
  return &scan->base;
}

void scan_end(TableScanDesc description) {
  TableScan& scan = table_scan_of(description);
  scan.walk.end();
  scan.lookup.release();
  end_bitmap_scan(scan);
  RelationDecrementReferenceCount(description->rs_rd);
  if ((description->rs_flags & SO_TEMP_SNAPSHOT) != 0) UnregisterSnapshot(description->rs_snapshot);
  pfree(description);
}

void scan_rescan(TableScanDesc scan, ScanKeyData* keys, bool /*set_params*/, bool /*allow_strategy*/,
                 bool /*allow_sync*/, bool /*allow_pagemode*/) {
  restart(table_scan_of(scan), keys);
}

bool scan_getnextslot(TableScanDesc description, ScanDirection direction, TupleTableSlot* slot) {
  TableScan& scan = table_scan_of(description);
  if (!std::exchange(scan.started, true)) {
    if (description->rs_parallel != nullptr) {
      scan.walk.start(shared_position_of(description->rs_parallel));
    } else {
      scan.walk.start({storage::kFirstRow, scan.end});
    }
  }
  return step(scan, direction, slot, [&] { return description->rs_nkeys == 0 || matches_keys(*description, slot); });
}

void scan_set_tidrange(TableScanDesc description, ItemPointer first, ItemPointer last) {
  TableScan& scan = table_scan_of(description);
  pg::tid_range_of(description).rs_mintid = *first;
  pg::tid_range_of(description).rs_maxtid = *last;
  scan.walk.start({first_row_of(ItemPointerGetBlockNumberNoCheck(first)),
                   std::min(scan.end, first_row_of(ItemPointerGetBlockNumberNoCheck(last)) + kBlockRows)});
}

bool scan_getnextslot_tidrange(TableScanDesc description, ScanDirection direction, TupleTableSlot* slot) {
  auto& range = pg::tid_range_of(description);
  return step(table_scan_of(description), direction, slot, [&] {
    return ItemPointerCompare(&slot->tts_tid, &range.rs_mintid) >= 0 &&
           ItemPointerCompare(&slot->tts_tid, &range.rs_maxtid) <= 0;
  });
}

bool tuple_tid_valid(TableScanDesc scan, ItemPointer tid) {
  return ItemPointerIsValid(tid) && ItemPointerGetBlockNumber(tid) < storage::blocks_up_to(table_scan_of(scan).end);
}

Size parallelscan_estimate(Relation /*table*/) { return sizeof(ParallelScan); }

Size parallelscan_initialize(Relation table, ParallelTableScanDesc parallel) {
  pg::set_table(parallel, table);
  parallel->phs_syncscan = false;
  shared_position_of(parallel).reset(table, ActiveSnapshotSet() ? GetActiveSnapshot() : nullptr);
  return sizeof(ParallelScan);
}

void parallelscan_reinitialize(Relation table, ParallelTableScanDesc parallel) {
  shared_position_of(parallel).reset(table, nullptr);
}

bool scan_sample_next_block(TableScanDesc description, SampleScanState* sample) {
  TableScan& scan = table_scan_of(description);
  const BlockNumber blocks = storage::blocks_up_to(scan.end);
  if (blocks == 0) return false;
  CHECK_FOR_INTERRUPTS();
  if (sample->tsmroutine->NextSampleBlock != nullptr) {
    scan.sample_block = sample->tsmroutine->NextSampleBlock(sample, blocks);
  } else {
    const BlockNumber next = BlockNumberIsValid(scan.sample_block) ? scan.sample_block + 1 : 0;
    scan.sample_block = next < blocks ? next : InvalidBlockNumber;
  }
  return BlockNumberIsValid(scan.sample_block);
}

bool scan_sample_next_tuple(TableScanDesc description, SampleScanState* sample, TupleTableSlot* slot) {
  TableScan& scan = table_scan_of(description);
  const storage::RowNumber first = first_row_of(scan.sample_block);
  const auto last_offset = OffsetNumber(std::min<uint64_t>(kBlockRows, scan.end - first));
  while (true) {
    const OffsetNumber offset = sample->tsmroutine->NextSampleTuple(sample, scan.sample_block, last_offset);
    if (!OffsetNumberIsValid(offset)) break;
    if (fetch_visible(scan.lookup, first + (offset - 1), description->rs_snapshot, slot)) {
      pgstat_count_heap_getnext(description->rs_rd);
      return true;
    }
  }
  scan.lookup.release();
  ExecClearTuple(slot);
  return false;
}

}  // namespace colonnade::access
