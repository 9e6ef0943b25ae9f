// Inserts rows a column at a time, for loaders whose input is columnar. Server-style.
#pragma once

#include <cstdint>

#include "access/pending_inserts.h"
#include "vector/vector.h"

namespace colonnade::access {

// A row may hold this many bytes of by-reference values. Wider ones go through table_multi_insert(), to be toasted.
uint32_t max_column_insert_bytes(Relation table);

// Whether it is a colonnade table, and no index, constraint, trigger, generated column or logical decoding needs rows.
// NOT NULL, defaults and privileges are the caller's concern.
bool accepts_columns(Relation table);

// There is a vector for each attribute, which is empty for a dropped one. They are written when the statement ends.
// False, with nothing inserted, if a concurrent build has since added an index that needs rows.
bool insert_columns(Relation table, CommandId command, uint32_t rows, std::span<const Vector> columns, bool frozen);

}  // namespace colonnade::access
