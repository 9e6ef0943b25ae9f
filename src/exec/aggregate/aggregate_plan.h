#pragma once

#include <vector>

#include "pg/server.h"

extern "C" {
#include "nodes/primnodes.h"
}

namespace colonnade::exec {

// The scan tuple has the child's columns, then the calls of GROUPING(), then the aggregates. Of the first, a group has
// its keys, and its first row's value for any other column that is used.
struct AggregatePlan {
  struct Key {
    int column;
    Oid equality;
    Oid collation;
  };
  struct Call {
    const Aggref* node;
    Expr* argument;  // These are over the child's columns, and may be null.
    Expr* filter;
  };
  // One way to group the rows. Only GROUPING SETS, ROLLUP and CUBE have several.
  struct Set {
    bool grouped;  // No input gives no row, even if the planner has removed all keys as constant.
    std::vector<Key> keys;
    std::vector<int> null_columns;   // The keys that only other sets have.
    std::vector<int64_t> groupings;  // What each call of GROUPING() gives.
  };

  int child_width;
  std::vector<Set> sets;
  std::vector<Call> calls;
  double expected_groups;
};

}  // namespace colonnade::exec
