// One run of a policy. Its steps are in SQL, and each has a transaction of its own. Server-style.
#pragma once

#include "pg/server.h"

namespace colonnade::partitioning {

// Sorting can take long, and so has a worker of its own.
enum class Steps : uint8_t { kAll, kPartitions, kSorting };

// Outside of any transaction. It logs errors, and raises none. Returns whether some partitions may need sorting.
bool run_in_background(Oid table, Steps steps);

}  // namespace colonnade::partitioning
