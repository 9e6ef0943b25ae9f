// An update of many neighbouring rows writes its versions straight into row groups. A scattered one leaves them beside
// the old ones, where they keep their places in the table's order. Server-style.
#pragma once

#include "access/insert_buffer.h"

namespace colonnade::access {

// Says that the command has updated so many of these rows, among them the first and the last.
void note_updates(Relation table, CommandId command, storage::RowRange rows, uint32_t count);
bool is_dense_update(Relation table, CommandId command);

// For so many new versions. Null if the table's rows can't be buffered.
InsertBuffer* buffer_for_versions(Relation table, CommandId command, int count);

storage::RowHeader header_of_versions(CommandId command);

}  // namespace colonnade::access
