// Rewrites a query's aggregates, so that a partition may return one row for each group of its own.
//
// `avg(x)` becomes `sum(a) / sum(b)`. Each part is a placeholder that any scan can compute for a single row, and that a
// partition with a summary fills from an aggregate instead. All else that the query needs of the table is a key.
#pragma once

#include <optional>

#include "nodes/plan/subqueries.h"

namespace colonnade::nodes {

struct Summary {
  const RelOptInfo* table;
  List* placeholders = NIL;
  List* calls = NIL;           // For each of those.
  bool has_plain_keys = true;  // They are only grouped, so that one of equal values may stand for the others.
  List* node_scans = NIL;      // Those that can take in further partitions.
};

// Empty if the query is left as it was. The relation is being built.
std::optional<Summary> split_aggregates(PlannerInfo* root, const RelOptInfo* table);

}  // namespace colonnade::nodes
