// Inserts, updates and deletes in the delta tree. Toasting, statistics and logical decoding are the caller's.
#pragma once

#include <span>

#include "mvcc/claim.h"

namespace colonnade::mvcc {

// Adds a row with the next number. `header` gets its TID in t_ctid, unless that holds a speculative token.
ItemPointerData insert_row(Relation table, const HeapTupleData& tuple, storage::RowHeader& header);

// These two add the first few of the rows in one record, and return how many. Each gets its TID in t_self, and `header`
// but for its own xmin.
size_t insert_rows(Relation table, std::span<const HeapTuple> tuples, const storage::RowHeader& header);
size_t insert_reserved_rows(Relation table, storage::RowNumber first, std::span<const HeapTuple> tuples,
                            const storage::RowHeader& header);

// Overwrites the header of a version that no other transaction can be changing.
void overwrite_header(Relation table, const ItemPointerData& tid, const storage::RowHeader& header);

// The functions below take a claim that acquire() has just granted. False means that they had to unlock the leaf to
// make room, and that the claim must be acquired again.

bool try_delete(Claim& claim, CommandId command, bool moves_partition);

enum class Ending : uint8_t {
  kDelete,
  kUpdate,  // Of no key.
  kKeyUpdate,
  kMove,  // An update that changes nothing.
};

// Ends the claimed version, which is the first of `tids`, and as many of those after it as are in just the same state,
// all in one record. Returns how many that was, or 0 for false. Unless it deletes, each has a successor in a row group
// or a reservation of this command's, and only those of a move may be out of sequence. No lock is passed on to that, so
// nobody else may hold the version.
size_t try_end_several(Claim& claim, CommandId command, Ending ending, std::span<const ItemPointerData> tids,
                       std::span<const storage::RowNumber> successors = {});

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
