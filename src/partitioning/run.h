// Carries out a table's policy, each step in a transaction of its own. sql/62_time_partitions.sql has the steps.
// Server-style.
#pragma once

#include "pg/server.h"

namespace colonnade::partitioning {

// In a background worker, between transactions. An error is noted, and not raised.
void run_in_background(Oid table);

}  // namespace colonnade::partitioning
