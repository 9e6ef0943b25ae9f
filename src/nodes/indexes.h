// Gives a moved partition the indexes of its table, which PostgreSQL passes over for a foreign partition. Server-style.
//
// The scripts are PL/pgSQL statements. `index` is that of a partitioned table above the partition. The node's is known
// by its definition, so one on a column that has another name there can't be followed: that is an error if the index
// `is_named` by the statement, and otherwise gives no script.
#pragma once

#include "pg/server.h"

namespace colonnade::nodes {

const char* script_to_create_index(Oid partition, Oid index, bool is_named);
const char* script_to_drop_index(Oid partition, Oid index, bool is_named);

// For a table that has just been attached.
const char* script_to_create_parents_indexes(Oid partition);

}  // namespace colonnade::nodes
