// Which columns a stock scan node uses. The executor itself asks a slot only for a prefix of them.
#pragma once

#include "pg/server.h"

extern "C" {
#include "nodes/execnodes.h"
}

namespace colonnade::access {

// The columns [first, end) whose flag is set, or all of them if there are no flags.
struct ColumnChoice {
  const bool* flags;
  int first;
  int end;
};

// A flag for each of `count` columns, and then one that says whether any is unused.
const bool* columns_used_by(const Scan* scan, int count, MemoryContext context);

// Limits the slot of each scan of a colonnade table in a plan that has just been started.
void limit_scan_slots(PlanState* plan);

}  // namespace colonnade::access
