// ON CONFLICT takes a row back if another writer has entered its key meanwhile. Whoever meets that row must wait only
// for the decision, or two upserts could deadlock. Heap says so in the row's header. A buffered row has none of its
// own, so its writer says it in shared memory. Server-style.
#pragma once

#include "storage/row_number.h"

namespace colonnade::mvcc {

// Before the row's first index entry. This backend holds the speculative insertion lock with that token.
void mark_tentative(Relation table, storage::RowNumber row, uint32 token);
bool is_own_tentative(Relation table, storage::RowNumber row);
// After the row has been kept, or marked dead.
void end_tentative();

// The token to wait for, or 0. The caller holds the row's leaf, so a row that is taken back can't slip by.
uint32 token_if_tentative(Relation table, storage::RowNumber row, TransactionId writer);

void install_tentative_rows();

}  // namespace colonnade::mvcc
