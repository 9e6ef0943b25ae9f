// Logical decoding has no tuple descriptor and needs changes in order, so each change logs its rows in heap's format
// when it is made, even if their values are buffered.
//
// The record: [ChangeRecord][new tuple][old tuple].
#pragma once

#include <cstdint>

#include "pg/server.h"

extern "C" {
#include "access/htup.h"
#include "access/tableam.h"
#include "access/xlog_internal.h"
#include "catalog/catalog.h"
}

namespace colonnade::access {

// Stored in WAL: never renumbered or reused.
enum class LogicalChange : uint32_t {
  kInsert = 1,
  kUpdate = 2,
  kDelete = 3,
  kSpeculativeInsert = 4,
  kSpeculativeConfirm = 5,
  kSpeculativeAbort = 6,
};

inline bool is_logged_for_decoding(Relation table, int insert_options) {
  return RelationIsLogicallyLogged(table) && (insert_options & TABLE_INSERT_NO_LOGICAL) == 0;
}

// Either tuple may be null.
void log_for_decoding(Relation table, LogicalChange change, HeapTuple new_tuple, HeapTuple old_identity);
// `options` are those of table_tuple_insert().
void log_insert_for_decoding(Relation table, HeapTuple tuple, int options);

// What a subscriber needs of `old` to find its row, with no external value. Null if the table has no replica identity.
HeapTuple replica_identity(Relation table, HeapTuple old);

void decode_record(LogicalDecodingContext* context, XLogRecordBuffer* record);

}  // namespace colonnade::access
