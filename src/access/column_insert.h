// Inserts rows a column at a time, for loaders whose input is columnar. Server-style.
#pragma once

#include <cstdint>

#include "access/pending_inserts.h"
#include "vector/vector.h"

namespace colonnade::access {

// A row may hold this many bytes of by-reference values. Wider ones go through table_multi_insert(), to be toasted.
uint32_t max_column_insert_bytes(Relation table);

// Whether storage can take columns: the table is a colonnade table, has no index, and is not logically logged.
// Constraints, triggers, defaults and privileges are the caller's concern.
bool accepts_columns(Relation table);

// There is a vector for each attribute, which is empty for a dropped one. The loader calls flush_inserts() when its
// input ends.
void insert_columns(Relation table, CommandId command, uint32_t rows, std::span<const Vector> columns, bool frozen);

}  // namespace colonnade::access
