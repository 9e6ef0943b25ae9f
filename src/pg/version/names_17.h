// On PostgreSQL 17, the names of 18 that we use. A function whose parameters changed gets an overload.
// cmake/postgresql.cmake appends this to pg/server.h. What no name can bridge is in differences.h.
#pragma once

#include <cinttypes>

static_assert(PG_VERSION_NUM >= 170003, "before 17.3, a wrong `execute_once` keeps queries from running in parallel");

extern "C" {
#include "access/htup_details.h"
#include "access/sdir.h"
#include "datatype/timestamp.h"
#include "lib/stringinfo.h"
#include "storage/lockdefs.h"
#include "utils/snapshot.h"

struct ClusterParams;
struct ExplainState;
struct HeapTupleFreeze;
struct IndexScanDescData;
struct PlanState;
struct QueryDesc;
struct SMgrRelationData;

// On 18, heapam.h brings it.
void HeapTupleHeaderAdvanceConflictHorizon(HeapTupleHeader header, TransactionId* horizon);
}

// Columns.
using CompactAttribute = FormData_pg_attribute;
inline CompactAttribute* TupleDescCompactAttr(TupleDesc columns, int index) { return TupleDescAttr(columns, index); }
inline void populate_compact_attribute(TupleDesc /*columns*/, int /*index*/) {}

// Features that 17 lacks. No column, join or setting ever has these values.
inline constexpr char ATTRIBUTE_GENERATED_VIRTUAL = 'v';
inline constexpr auto JOIN_RIGHT_SEMI = JoinType(JOIN_UNIQUE_INNER + 1);
inline constexpr int READ_STREAM_USE_BATCHING = 0;
inline constexpr bool log_lock_failures = false;
struct IndexScanInstrumentation;

// The server never calls it.
using explain_per_node_hook_type = void (*)(PlanState*, List*, const char*, const char*, ExplainState*);
inline explain_per_node_hook_type explain_per_node_hook = nullptr;

// Renamed.
#define ReorderBufferAllocChange ReorderBufferGetChange
#define ReorderBufferAllocTupleBuf ReorderBufferGetTupleBuf

// New, or newly exported.
uint32 GetAdditionalPinLimit();
uint32 GetAdditionalLocalPinLimit();
void escape_json_with_len(StringInfo out, const char* text, int length);
void heap_execute_freeze_tuple(HeapTupleHeader header, HeapTupleFreeze* plan);
int32 make_numeric_typmod_safe(int32 precision, int32 scale, Node* errors);

// With other parameters.
bool ConditionalLockTuple(Relation table, ItemPointer tid, LOCKMODE mode, bool log_failure);
bool ConditionalXactLockTableWait(TransactionId xid, bool log_failure);
void ExecutorRun(QueryDesc* query, ScanDirection direction, uint64 count);
void XLogRegisterBufData(uint8 block, const void* data, uint32 length);
void XLogRegisterData(const void* data, uint32 length);
void cluster_rel(Relation table, Oid index, ClusterParams* parameters);
MinimalTuple heap_form_minimal_tuple(TupleDesc columns, const Datum* values, const bool* nulls, Size extra);
IndexScanDescData* index_beginscan(Relation table, Relation index, Snapshot snapshot,
                                   IndexScanInstrumentation* instrument, int keys, int order_keys);
void pgstat_report_vacuum(Oid table, bool is_shared, int64 live_rows, int64 dead_rows, TimestampTz start_time);
void smgrtruncate(SMgrRelationData* file, ForkNumber* forks, int count, BlockNumber* old_lengths, BlockNumber* lengths);
void vac_update_relstats(Relation relation, BlockNumber pages, double rows, BlockNumber all_visible,
                         BlockNumber all_frozen, bool has_index, TransactionId frozen_xid, MultiXactId least_multi,
                         bool* xid_updated, bool* multi_updated, bool in_outer_transaction);
void vacuum_delay_point(bool is_analyze);

// With other pointer types.
#undef GETSTRUCT
inline void* GETSTRUCT(const HeapTupleData* tuple) {
  return reinterpret_cast<char*>(tuple->t_data) + tuple->t_data->t_hoff;
}
inline TransactionId HeapTupleGetUpdateXid(const HeapTupleHeaderData* header) {
  return HeapTupleGetUpdateXid(const_cast<HeapTupleHeader>(header));
}
inline CommandId HeapTupleHeaderGetCmin(const HeapTupleHeaderData* header) {
  return HeapTupleHeaderGetCmin(const_cast<HeapTupleHeader>(header));
}
inline CommandId HeapTupleHeaderGetCmax(const HeapTupleHeaderData* header) {
  return HeapTupleHeaderGetCmax(const_cast<HeapTupleHeader>(header));
}
