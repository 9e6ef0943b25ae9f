#include "access/logical_decoding.h"

#include "pg/memory.h"
#include "storage/wal.h"

extern "C" {
#include "access/heapam.h"
#include "access/heaptoast.h"
#include "access/sysattr.h"
#include "access/xloginsert.h"
#include "replication/decode.h"
#include "replication/logical.h"
#include "replication/snapbuild.h"
}

namespace colonnade::access {
namespace {

struct ChangeRecord {
  RelFileLocator table;
  LogicalChange change;
  uint32_t new_length;
  uint32_t old_length;
};

ReorderBufferChangeType action_of(LogicalChange change) {
  switch (change) {
    case LogicalChange::kInsert: return REORDER_BUFFER_CHANGE_INSERT;
    case LogicalChange::kUpdate: return REORDER_BUFFER_CHANGE_UPDATE;
    case LogicalChange::kDelete: return REORDER_BUFFER_CHANGE_DELETE;
    case LogicalChange::kSpeculativeInsert: return REORDER_BUFFER_CHANGE_INTERNAL_SPEC_INSERT;
    case LogicalChange::kSpeculativeConfirm: return REORDER_BUFFER_CHANGE_INTERNAL_SPEC_CONFIRM;
    case LogicalChange::kSpeculativeAbort: return REORDER_BUFFER_CHANGE_INTERNAL_SPEC_ABORT;
  }
  elog(ERROR, "unknown change %u in a colonnade WAL record", uint32_t(change));
}

HeapTuple read_tuple(ReorderBuffer* queue, const char* data, uint32_t length) {
  if (length == 0) return nullptr;
  HeapTuple tuple = ReorderBufferAllocTupleBuf(queue, length - SizeofHeapTupleHeader);
  tuple->t_len = length;
  ItemPointerSetInvalid(&tuple->t_self);
  tuple->t_tableOid = InvalidOid;
  memcpy(tuple->t_data, data, length);
  return tuple;
}

HeapTuple only_key_columns(Relation table, HeapTuple tuple) {
  Bitmapset* key = RelationGetIndexAttrBitmap(table, INDEX_ATTR_BITMAP_IDENTITY_KEY);
  if (bms_is_empty(key)) return nullptr;
  TupleDesc columns = RelationGetDescr(table);
  auto* values = pg::make_zeroed<Datum>(columns->natts);
  auto* nulls = pg::make_zeroed<bool>(columns->natts);
  heap_deform_tuple(tuple, columns, values, nulls);
  for (int index = 0; index < columns->natts; ++index) {
    nulls[index] |= !bms_is_member(index + 1 - FirstLowInvalidHeapAttributeNumber, key);
  }
  return heap_form_tuple(columns, values, nulls);
}

}  // namespace

void log_for_decoding(Relation table, LogicalChange change, HeapTuple new_tuple, HeapTuple old_identity) {
  // An output plugin would get wrong answers from it, since we log no command ids.
  if (RelationIsUsedAsCatalogTable(table)) {
    ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
            errmsg("colonnade table \"%s\" cannot be a catalog for logical decoding", RelationGetRelationName(table)),
            errhint("Make it a heap table, or reset its option user_catalog_table."));
  }
  const ChangeRecord record{table->rd_locator, change, new_tuple != nullptr ? new_tuple->t_len : 0,
                            old_identity != nullptr ? old_identity->t_len : 0};
  XLogBeginInsert();
  XLogRegisterData(&record, sizeof record);
  if (new_tuple != nullptr) XLogRegisterData(new_tuple->t_data, new_tuple->t_len);
  if (old_identity != nullptr) XLogRegisterData(old_identity->t_data, old_identity->t_len);
  XLogSetRecordFlags(XLOG_INCLUDE_ORIGIN);
  XLogInsert(storage::kResourceManagerId, storage::kLogicalChangeRecord);
}

void log_insert_for_decoding(Relation table, HeapTuple tuple, int options) {
  const bool speculative = (options & HEAP_INSERT_SPECULATIVE) != 0;
  log_for_decoding(table, speculative ? LogicalChange::kSpeculativeInsert : LogicalChange::kInsert, tuple, nullptr);
}

HeapTuple replica_identity(Relation table, HeapTuple old) {
  const char kind = table->rd_rel->relreplident;
  if (kind == REPLICA_IDENTITY_NOTHING) return nullptr;
  HeapTuple identity = kind == REPLICA_IDENTITY_FULL ? old : only_key_columns(table, old);
  if (identity == nullptr || !HeapTupleHasExternal(identity)) return identity;
  return toast_flatten_tuple(identity, RelationGetDescr(table));
}

void decode_record(LogicalDecodingContext* context, XLogRecordBuffer* buffer) {
  XLogReaderState* reader = buffer->record;
  const TransactionId xid = XLogRecGetXid(reader);
  ReorderBufferProcessXid(context->reorder, xid, buffer->origptr);
  if (storage::record_kind(reader) != storage::kLogicalChangeRecord ||
      SnapBuildCurrentState(context->snapshot_builder) < SNAPBUILD_FULL_SNAPSHOT ||
      !SnapBuildProcessChange(context->snapshot_builder, xid, buffer->origptr) || context->fast_forward) {
    return;
  }

  ChangeRecord record;
  memcpy(&record, XLogRecGetData(reader), sizeof record);
  const RepOriginId origin = XLogRecGetOrigin(reader);
  if (record.table.dbOid != context->slot->data.database ||
      (context->callbacks.filter_by_origin_cb != nullptr && filter_by_origin_cb_wrapper(context, origin))) {
    return;
  }

  const char* tuples = XLogRecGetData(reader) + sizeof record;
  ReorderBufferChange* change = ReorderBufferAllocChange(context->reorder);
  change->action = action_of(record.change);
  change->origin_id = origin;
  change->data.tp.rlocator = record.table;
  change->data.tp.newtuple = read_tuple(context->reorder, tuples, record.new_length);
  change->data.tp.oldtuple = read_tuple(context->reorder, tuples + record.new_length, record.old_length);
  change->data.tp.clear_toast_afterwards = true;
  ReorderBufferQueueChange(context->reorder, xid, buffer->origptr, change, false);
}

}  // namespace colonnade::access
