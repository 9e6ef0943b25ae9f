// The access method's callbacks that insert.
#pragma once

#include "pg/server.h"

extern "C" {
#include "access/tableam.h"
}

namespace colonnade::access {

// Says that this command has deleted a row in order to insert it into another partition.
void note_moved_row(CommandId command);

void tuple_insert(Relation table, TupleTableSlot* slot, CommandId command, int options, BulkInsertStateData* bulk);
void multi_insert(Relation table, TupleTableSlot** slots, int count, CommandId command, int options,
                  BulkInsertStateData* bulk);
void tuple_insert_speculative(Relation table, TupleTableSlot* slot, CommandId command, int options,
                              BulkInsertStateData* bulk, uint32 token);
void tuple_complete_speculative(Relation table, TupleTableSlot* slot, uint32 token, bool succeeded);

// Keeps a row of ON CONFLICT, or takes it back.
void settle_tentative_row(Relation table, const ItemPointerData& tid, bool is_kept);

}  // namespace colonnade::access
