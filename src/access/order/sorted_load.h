// Sorts the rows with which the server fills a new table or a new file, by the table's `order_by`. No other statement
// reads such a table, and it has no indexes, before the load has ended. Server-style.
#pragma once

#include "pg/server.h"

extern "C" {
#include "executor/tuptable.h"
}

namespace colonnade::access {

// The innermost one that is running.
inline const Node* utility_statement = nullptr;

// For a row of a bulk insert. False if it is to be written at once.
bool add_to_sorted_load(Relation table, TupleTableSlot* slot, CommandId command, int options);
void finish_sorted_load(Relation table);

}  // namespace colonnade::access
