// Gives a moved partition the indexes of its table, which PostgreSQL passes over for a foreign partition. Server-style.
//
// The scripts are PL/pgSQL statements. `index` is that of a partitioned table above the partition.
#pragma once

#include "pg/server.h"

namespace colonnade::nodes {

char* script_to_create_index(Oid partition, Oid index);
char* script_to_drop_index(Oid partition, Oid index);

}  // namespace colonnade::nodes
