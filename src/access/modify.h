// The access method's callbacks that update, delete and lock.
#pragma once

#include "pg/server.h"

extern "C" {
#include "access/tableam.h"
}

namespace colonnade::access {

TM_Result tuple_delete(Relation table, ItemPointer tid, CommandId command, Snapshot snapshot, Snapshot crosscheck,
                       bool wait, TM_FailureData* failure, bool moves_partition);

TM_Result tuple_update(Relation table, ItemPointer old_tid, TupleTableSlot* slot, CommandId command, Snapshot snapshot,
                       Snapshot crosscheck, bool wait, TM_FailureData* failure, LockTupleMode* lock_mode,
                       TU_UpdateIndexes* update_indexes);

TM_Result tuple_lock(Relation table, ItemPointer tid, Snapshot snapshot, TupleTableSlot* slot, CommandId command,
                     LockTupleMode mode, LockWaitPolicy wait_policy, uint8 flags, TM_FailureData* failure);

}  // namespace colonnade::access
