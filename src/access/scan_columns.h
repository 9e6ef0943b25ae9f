// Which columns a stock scan node uses. The executor itself asks a slot only for a prefix of them.
#pragma once

#include <span>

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

// A stand-in for a scan node that uses these columns, and those in `expressions`, whose table is number 1.
const Scan* scan_using(std::span<const AttrNumber> columns, List* expressions = NIL);

}  // namespace colonnade::access
