// Other ways to write a statement, which give the same rows and may get a better plan. All of this folder is
// server-style.
#pragma once

#include <algorithm>

#include "pg/server.h"

extern "C" {
#include "nodes/pathnodes.h"
}

namespace colonnade::planner {

// Which of the places that could be rewritten are, in the order in which they are found.
struct Choice {
  uint64_t taken = 0;  // The last bit stands for all further places.
  // Of the plan for the statement as it was written.
  Cost written_cost = 0;
  bool aggregates_multiplied_rows = true;

  int offered = 0;
  bool has_changes = false;
  bool suits_any_plan = false;  // Otherwise the changes are only for the sake of vector nodes.

  // For a place that has been found, before anything is changed.
  bool takes(bool is_worth_it = true) {
    const bool is_taken = (taken >> std::min(offered++, 63) & 1) != 0 && is_worth_it;
    has_changes = has_changes || is_taken;
    return is_taken;
  }
};

int count_rewrites(Query* statement);
// A copy with the chosen changes. Null if there are none.
Query* rewritten(const Query* statement, Choice& choice);

// One for each kind of rewrite.
using Rewrite = void(Query* statement, Choice& choice);
Rewrite inline_ctes, join_subqueries, group_before_joins, pick_before_joins, group_set_operations;

// Corrects the final paths of a query that group_set_operations() has made, and leaves any other's alone.
void estimate_set_operation(const Query& query, RelOptInfo& paths);

}  // namespace colonnade::planner
