// Rewrites the aggregates of a query that a rollup can serve. src/rollup/README.md says how. Server-style.
#pragma once

#include "rollup/source.h"

extern "C" {
#include "nodes/pathnodes.h"
}

namespace colonnade::planner {

struct RollupUse {
  const RelOptInfo* table;  // It may be partitioned.
  Oid index;
  uint64_t optional_parts = 0;
  List* placeholders = NIL;
  pg::Array<int> parts;  // For each of those.
  List* steps = NIL;
  pg::Array<rollup::Witness> witnesses;  // For each of those. Their columns are the table's, not a partition's.
};

// Empty unless all uses of the table allow it. The relation is being built.
std::optional<RollupUse> use_rollup(PlannerInfo* root, const RelOptInfo* table);

// What a rollup spares a scan.
struct Coverage {
  double groups = 0;
  double rows = 0;
  double cells = 0;

  static Coverage of(Oid table, Oid index, uint64_t optional_parts);
  // What is left of so many rows.
  double share_of(double all_rows) const {
    return std::min(1.0, (std::max(all_rows - rows, 0.0) + cells) / std::max(all_rows, 1.0));
  }
};

// A valid one, which can be read.
bool is_usable_rollup(const IndexOptInfo& index);

}  // namespace colonnade::planner
