#include <string_view>

#include "pg/server.h"

extern "C" {
#include "access/genam.h"
#include "access/heapam.h"
#include "access/xloginsert.h"
#include "commands/cluster.h"
#include "commands/vacuum.h"
#include "executor/executor.h"
#include "pgstat.h"
#include "storage/bufmgr.h"
#include "storage/lmgr.h"
#include "storage/smgr.h"
#include "utils/guc.h"
#include "utils/numeric.h"
}

uint32 GetAdditionalPinLimit() {
  uint32 pins = PG_INT32_MAX;
  LimitAdditionalPins(&pins);
  return pins;
}

// As on 18, the limit is a quarter of the buffers. The server's own here is all of them.
uint32 GetAdditionalLocalPinLimit() {
  uint32 unpinned = PG_INT32_MAX;
  LimitAdditionalLocalPins(&unpinned);
  const uint32 reserved = num_temp_buffers - num_temp_buffers / 4;
  return unpinned > reserved ? unpinned - reserved : 0;
}

// escape_json() would stop at a zero byte.
void escape_json_with_len(StringInfo out, const char* text, int length) {
  constexpr std::string_view kSpecial = "\"\\\b\f\n\r\t";
  constexpr std::string_view kEscapes = "\"\\bfnrt";
  appendStringInfoChar(out, '"');
  for (const char byte : std::string_view(text, length)) {
    if (const size_t at = kSpecial.find(byte); at != std::string_view::npos) {
      appendStringInfo(out, "\\%c", kEscapes[at]);
    } else if (uint8(byte) < ' ') {
      appendStringInfo(out, "\\u%04x", byte);
    } else {
      appendStringInfoChar(out, byte);
    }
  }
  appendStringInfoChar(out, '"');
}

// A plan's flags concern only tuples that VACUUM FULL moved before PostgreSQL 9.0, and we have none.
void heap_execute_freeze_tuple(HeapTupleHeader header, HeapTupleFreeze* plan) {
  header->t_infomask = plan->t_infomask;
  header->t_infomask2 = plan->t_infomask2;
  HeapTupleHeaderSetXmax(header, plan->xmax);
}

int32 make_numeric_typmod_safe(int32 precision, int32 scale, Node* /*errors*/) {
  constexpr int32 kScaleMask = (1 << 11) - 1;
  const bool fits =
      1 <= precision && precision <= NUMERIC_MAX_PRECISION && NUMERIC_MIN_SCALE <= scale && scale <= NUMERIC_MAX_SCALE;
  return fits ? VARHDRSZ + (precision << 16) + (scale & kScaleMask) : -1;
}

bool ConditionalLockTuple(Relation table, ItemPointer tid, LOCKMODE mode, bool /*log_failure*/) {
  return ConditionalLockTuple(table, tid, mode);
}

bool ConditionalXactLockTableWait(TransactionId xid, bool /*log_failure*/) { return ConditionalXactLockTableWait(xid); }

void smgrtruncate(SMgrRelation file, ForkNumber* forks, int count, BlockNumber* old_lengths, BlockNumber* lengths) {
  smgrtruncate2(file, forks, count, old_lengths, lengths);
}

void ExecutorRun(QueryDesc* query, ScanDirection direction, uint64 count) {
  ExecutorRun(query, direction, count, false);
}

void XLogRegisterBufData(uint8 block, const void* data, uint32 length) {
  XLogRegisterBufData(block, static_cast<char*>(const_cast<void*>(data)), length);
}

void XLogRegisterData(const void* data, uint32 length) {
  XLogRegisterData(static_cast<char*>(const_cast<void*>(data)), length);
}

// As on 18, this closes the table and keeps its lock.
void cluster_rel(Relation table, Oid index, ClusterParams* parameters) {
  const Oid oid = RelationGetRelid(table);
  table_close(table, NoLock);
  cluster_rel(oid, index, parameters);
}

MinimalTuple heap_form_minimal_tuple(TupleDesc columns, const Datum* values, const bool* nulls, Size /*extra*/) {
  return heap_form_minimal_tuple(columns, values, nulls);
}

IndexScanDesc index_beginscan(Relation table, Relation index, Snapshot snapshot,
                              IndexScanInstrumentation* /*instrument*/, int keys, int order_keys) {
  return index_beginscan(table, index, snapshot, keys, order_keys);
}

void pgstat_report_vacuum(Oid table, bool is_shared, int64 live_rows, int64 dead_rows, TimestampTz /*start_time*/) {
  pgstat_report_vacuum(table, is_shared, live_rows, dead_rows);
}

void vac_update_relstats(Relation relation, BlockNumber pages, double rows, BlockNumber all_visible,
                         BlockNumber /*all_frozen*/, bool has_index, TransactionId frozen_xid, MultiXactId least_multi,
                         bool* xid_updated, bool* multi_updated, bool in_outer_transaction) {
  vac_update_relstats(relation, pages, rows, all_visible, has_index, frozen_xid, least_multi, xid_updated,
                      multi_updated, in_outer_transaction);
}

void vacuum_delay_point(bool /*is_analyze*/) { vacuum_delay_point(); }
