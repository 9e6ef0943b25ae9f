#include <span>

#include "access/insert.h"
#include "access/insert_buffer.h"
#include "access/kept_values.h"
#include "access/logical_decoding.h"
#include "access/lone_row.h"
#include "access/order/sorted_load.h"
#include "access/pending_inserts.h"
#include "access/slot.h"
#include "access/stored_row.h"
#include "mvcc/row_write.h"
#include "mvcc/tentative_row.h"
#include "pg/copy_context.h"
#include "pg/frozen_loads.h"
#include "pg/injection_point.h"

extern "C" {
#include "access/heapam.h"
#include "access/heaptoast.h"
#include "access/parallel.h"
#include "access/xact.h"
#include "pgstat.h"
}

namespace colonnade::access {
namespace {

using storage::RowHeader;

// The header that the rows of the last command to move one between partitions have.
RowHeader header_of_moved_rows;

RowHeader new_header(CommandId command, int options) {
  if (IsParallelWorker()) {
    ereport(ERROR, errcode(ERRCODE_INVALID_TRANSACTION_STATE), errmsg("cannot insert tuples in a parallel worker"));
  }
  return RowHeader::inserted_by(GetCurrentTransactionId(), command, (options & TABLE_INSERT_FROZEN) != 0);
}

ItemPointerData store(Relation table, HeapTuple tuple, RowHeader& header) {
  if (storage::ValuesItem::can_hold(*tuple)) return mvcc::insert_row(table, *tuple, header);
  const ItemPointerData tid = insert_lone_row(table, tuple, header);
  if (header->t_ctid.ip_posid == SpecTokenOffsetNumber) {
    mvcc::overwrite_header(table, tid, header);
  } else {
    header->t_ctid = tid;
  }
  return tid;
}

void insert_unbuffered(Relation table, TupleTableSlot* slot, RowHeader header, int options) {
  slot_getallattrs(slot);
  HeapTuple given = heap_form_tuple(slot->tts_tupleDescriptor, slot->tts_values, slot->tts_isnull);
  HeapTuple stored = toasted_for_insert(table, given, options);
  const ItemPointerData tid = store(table, stored, header);
  if (is_logged_for_decoding(table, options)) log_insert_for_decoding(table, stored, options);
  note_written(slot, table, tid, header);
  if (stored != given) heap_freetuple(stored);
  heap_freetuple(given);
}

// False, with nothing done, if one of them needs toasting.
bool try_insert_together(Relation table, std::span<TupleTableSlot*> slots, RowHeader header, int options) {
  pg::Array<HeapTuple> tuples;
  for (TupleTableSlot* slot : slots) {
    tuples.push_back(ExecCopySlotHeapTuple(slot));
    HeapTupleHeaderSetXmin(tuples.back()->t_data, HeapTupleHeaderGetRawXmin(header.get()));
    if (needs_toasting(*tuples.back())) return false;
  }
  for (size_t done = 0; done < tuples.size();)
    done += mvcc::insert_rows(table, std::span(tuples).subspan(done), header);
  for (size_t i = 0; i < slots.size(); ++i) {
    if (is_logged_for_decoding(table, options)) log_insert_for_decoding(table, tuples[i], options);
    header->t_ctid = tuples[i]->t_self;
    note_written(slots[i], table, tuples[i]->t_self, header);
  }
  pgstat_count_heap_insert(table, PgStat_Counter(slots.size()));
  return true;
}

bool is_end_of_copy() { return pg::running_copy() != nullptr && pg::running_copy()->input_reached_eof; }

void insert_buffered(Relation table, TupleTableSlot* slot, InsertBuffer& buffer, int options) {
  slot_getallattrs(slot);
  const TransactionId xmin = HeapTupleHeaderGetRawXmin(buffer.header().get());
  note_written(slot, table, make_tid(buffer.append(table, slot->tts_values, slot->tts_isnull, xmin, options)),
               buffer.header());
}

void insert(Relation table, std::span<TupleTableSlot*> slots, CommandId command, int options, Load load) {
  if (pg::loads_frozen(table)) options |= TABLE_INSERT_FROZEN;
  const RowHeader header = new_header(command, options);
  if (header == header_of_moved_rows) [[unlikely]] {
    options |= kInsertMovedRow;
    Bitmapset* kept = columns_to_keep(table);
    for (TupleTableSlot* slot : slots) compress_for_indexes(table, slot, kept);
    bms_free(kept);
  }
  // A reservation would only add to the WAL of rows that go to the delta tree anyway.
  if (load == Load::kCopy && slots.size() < kLeastGroupRows && is_end_of_copy() && !has_insert_buffer(table) &&
      try_insert_together(table, slots, header, options))
    return;
  InsertBuffer* buffer = buffer_for(table, header, load, int(slots.size()));
  for (TupleTableSlot* slot : slots) {
    buffer == nullptr ? insert_unbuffered(table, slot, header, options)
                      : insert_buffered(table, slot, *buffer, options);
  }
  if (buffer != nullptr) enforce_load_memory(table);
  pgstat_count_heap_insert(table, PgStat_Counter(slots.size()));
}

}  // namespace

void note_moved_row(CommandId command) { header_of_moved_rows = new_header(command, 0); }

void tuple_insert(Relation table, TupleTableSlot* slot, CommandId command, int options, BulkInsertStateData* bulk) {
  if (bulk != nullptr && add_to_sorted_load(table, slot, command, options)) return;
  insert(table, {&slot, 1}, command, options, bulk != nullptr ? Load::kBulk : Load::kUnknown);
}

void multi_insert(Relation table, TupleTableSlot** slots, int count, CommandId command, int options,
                  BulkInsertStateData* /*bulk*/) {
  insert(table, {slots, size_t(count)}, command, options, Load::kCopy);
}

void tuple_insert_speculative(Relation table, TupleTableSlot* slot, CommandId command, int options,
                              BulkInsertStateData* /*bulk*/, uint32 token) {
  RowHeader header = new_header(command, options);
  if (InsertBuffer* buffer = buffer_for(table, header, Load::kUpsert, 1)) {
    insert_buffered(table, slot, *buffer, options | HEAP_INSERT_SPECULATIVE);
    mvcc::mark_tentative(table, storage::row_of(slot->tts_tid), token);
    enforce_load_memory(table);
  } else {
    HeapTupleHeaderSetSpeculativeToken(header.get(), token);
    insert_unbuffered(table, slot, header, options | HEAP_INSERT_SPECULATIVE);
  }
  pg::injection_point("row tentative");
  pgstat_count_heap_insert(table, 1);
}

void settle_tentative_row(Relation table, const ItemPointerData& tid, bool is_kept) {
  const storage::RowNumber number = storage::row_of(tid);
  if (is_kept && mvcc::is_own_tentative(table, number)) return mvcc::end_tentative();
  if (!is_kept)
    flush_keys(RelationGetRelid(table), Keys::kAll);  // VACUUM may remove the row at once, and must find its entries.
  flush_if_read(table, {number, number + 1}, nullptr);
  StoredRow row = read_stored_row(table, tid, nullptr);
  if (!row.exists) elog(ERROR, "a speculatively inserted row is missing");
  row.header->t_ctid = tid;
  // With no xmin the row is dead to everyone at once, so nobody waits for this transaction because of it.
  if (!is_kept) HeapTupleHeaderSetXmin(row.header.get(), InvalidTransactionId);
  mvcc::overwrite_header(table, tid, row.header);

  if (!is_kept) {
    mvcc::end_tentative();
    if (HeapTupleHasExternal(row.tuple)) heap_toast_delete(table, row.tuple, true);
    pgstat_count_heap_delete(table);
  }
  heap_freetuple(row.tuple);
}

void tuple_complete_speculative(Relation table, TupleTableSlot* slot, uint32 /*token*/, bool succeeded) {
  settle_tentative_row(table, slot->tts_tid, succeeded);
  if (is_logged_for_decoding(table, 0)) {
    log_for_decoding(table, succeeded ? LogicalChange::kSpeculativeConfirm : LogicalChange::kSpeculativeAbort, nullptr,
                     nullptr);
  }
}

}  // namespace colonnade::access
