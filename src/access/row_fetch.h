// Reads of single rows, by index entry or by TID.
#pragma once

#include "mvcc/row_lookup.h"

extern "C" {
#include "access/tableam.h"
}

namespace colonnade::access {

// Stores the first version of `row`, after the one of generation `after` if given, that `snapshot` sees.
// `all_dead`, if given, says whether no one can see any version.
bool fetch_visible(mvcc::RowLookup& lookup, storage::RowNumber row, Snapshot snapshot, TupleTableSlot* slot,
                   std::optional<storage::Generation> after = std::nullopt, bool* all_dead = nullptr);

// Whether `tid`, which may come from a user, could name a row of the table.
bool is_in_table(Relation table, const ItemPointerData& tid);

// The access method's callbacks of the same names.
IndexFetchTableData* index_fetch_begin(Relation table);
void index_fetch_reset(IndexFetchTableData* fetch);
void index_fetch_end(IndexFetchTableData* fetch);
bool index_fetch_tuple(IndexFetchTableData* fetch, ItemPointer tid, Snapshot snapshot, TupleTableSlot* slot,
                       bool* call_again, bool* all_dead);
bool tuple_fetch_row_version(Relation table, ItemPointer tid, Snapshot snapshot, TupleTableSlot* slot);
bool tuple_satisfies_snapshot(Relation table, TupleTableSlot* slot, Snapshot snapshot);
void tuple_get_latest_tid(TableScanDesc scan, ItemPointer tid);
TransactionId index_delete_tuples(Relation table, TM_IndexDeleteOp* deletion);

}  // namespace colonnade::access
