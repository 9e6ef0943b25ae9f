// Inserts, updates and deletes in the delta tree. Toasting, statistics and logical decoding are the caller's.
#pragma once

#include <span>

#include "mvcc/claim.h"

namespace colonnade::mvcc {

// Adds a row with the next number. `header` gets its TID in t_ctid, unless that holds a speculative token.
ItemPointerData insert_row(Relation table, const HeapTupleData& tuple, storage::RowHeader& header);

// Adds a row whose number the caller has reserved.
void insert_reserved_row(Relation table, storage::RowNumber row, const HeapTupleData& tuple, storage::RowHeader header);

// Overwrites the header of a version that no other transaction can be changing.
void overwrite_header(Relation table, const ItemPointerData& tid, const storage::RowHeader& header);

// The functions below take a claim that acquire() has just granted. False means that they had to unlock the leaf to
// make room, and that the claim must be acquired again.

bool try_delete(Claim& claim, CommandId command, bool moves_partition);
// Deletes the claimed version, which is the first of `tids`, and as many of those after it as are in just the same
// state, all in one record. Returns how many that was, or 0 for false.
size_t try_delete_several(Claim& claim, CommandId command, std::span<const ItemPointerData> tids);
// Ends the version as an update that changes no key. The caller has written the same values at `successor`. No lock is
// passed on, so the claim must be exclusive.
bool try_move(Claim& claim, CommandId command, const ItemPointerData& successor);

struct NewVersion {
  const HeapTupleData* tuple;
  bool keeps_index_entries;   // Asks for a heap-only version, and then says whether it is one.
  bool drops_own_lock;        // This transaction locked the old version only for the sake of this update.
  storage::RowHeader header;  // Set by the update. Its t_ctid is the new TID.
  TransactionId inherited;    // For try_update_to(): the old version's xmax that `header` was made from.
};

bool try_update(Claim& claim, CommandId command, LockTupleMode mode, NewVersion& next);
// The same where this command has put the new values in a row group, at `tid`. This transaction has locked the row.
bool try_update_to(Claim& claim, CommandId command, LockTupleMode mode, const ItemPointerData& tid, NewVersion& next);

}  // namespace colonnade::mvcc
