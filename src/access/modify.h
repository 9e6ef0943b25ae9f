// The access method's callbacks that update, delete and lock.
#pragma once

#include <span>

#include "storage/directory.h"

extern "C" {
#include "access/tableam.h"
}

namespace colonnade::access {

TM_Result tuple_delete(Relation table, ItemPointer tid, CommandId command, Snapshot snapshot, Snapshot crosscheck,
                       bool wait, TM_FailureData* failure, bool moves_partition);

// Deletes the first of these versions, up to one that needs tuple_delete(): for a wait, a recheck or an error.
// Returns how many.
size_t delete_uncontended(Relation table, std::span<const ItemPointerData> tids, CommandId command,
                          Snapshot crosscheck);

// The same for an update of no key, whose new versions will be `successors` in this command's insert buffer. It also
// stops at a version that is locked, or whose values are not those in `group`.
size_t update_uncontended(Relation table, std::span<const ItemPointerData> tids, const storage::GroupShape& group,
                          storage::RowRange successors, CommandId command, Snapshot crosscheck);

TM_Result tuple_update(Relation table, ItemPointer old_tid, TupleTableSlot* slot, CommandId command, Snapshot snapshot,
                       Snapshot crosscheck, bool wait, TM_FailureData* failure, LockTupleMode* lock_mode,
                       TU_UpdateIndexes* update_indexes);

TM_Result tuple_lock(Relation table, ItemPointer tid, Snapshot snapshot, TupleTableSlot* slot, CommandId command,
                     LockTupleMode mode, LockWaitPolicy wait_policy, uint8 flags, TM_FailureData* failure);

}  // namespace colonnade::access
