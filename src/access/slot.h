// The slot of a colonnade table. It decodes a value only when it is asked for, and by its own descriptor.
#pragma once

#include "access/scan_columns.h"
#include "mvcc/row_cursor.h"
#include "mvcc/row_lookup.h"

extern "C" {
#include "executor/tuptable.h"
#include "nodes/plannodes.h"
}

namespace colonnade::access {

class QueuedRows;

extern const TupleTableSlotOps kSlotOps;

inline bool is_colonnade_slot(const TupleTableSlot* slot) { return slot->tts_ops == &kSlotOps; }

// How many slots this backend has made, so that a hook can tell cheaply that a plan has none.
uint64_t slots_made();

// From now on the slot decodes only the columns that `scan` uses, and shows the others as NULL. Copies of the slot
// are still whole.
void limit_to_columns_of(TupleTableSlot* slot, const Scan* scan);
ColumnChoice used_columns_of(TupleTableSlot* slot);

// Null unless the slot is that of an index scan by distance.
QueuedRows*& queued_rows_of(TupleTableSlot* slot);

// The slot's reader, for lookups whose result goes into it.
storage::LazyGroupReader& slot_groups(TupleTableSlot* slot);
// Whether that reader outlasts ExecClearTuple(), which a bitmap scan calls for each row that fails its recheck.
void keep_group_open(TupleTableSlot* slot, bool keeps);

// `lookup` is still locked.
void store_version(TupleTableSlot* slot, const mvcc::RowLookup& lookup, const mvcc::Version& version);
// After a lookup that stored nothing, but may have moved the slot's reader away from the row before.
void forget_row(TupleTableSlot* slot);
// Whether the slot expects the vectors that follow a row's to be wanted too.
enum class ReadAhead : uint8_t { kNo, kYes };
void store_cursor_row(TupleTableSlot* slot, Relation table, const mvcc::CursorRow& row,
                      ReadAhead ahead = ReadAhead::kYes);

// Gives the slot the system columns of a tuple whose values the executor is about to store there.
void expect_values_of(TupleTableSlot* slot, const HeapTupleData& tuple);

// Tells a slot of any kind where its row has been written.
void note_written(TupleTableSlot* slot, Relation table, const ItemPointerData& tid, const storage::RowHeader& header);

}  // namespace colonnade::access
