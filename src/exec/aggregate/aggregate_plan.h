#pragma once

#include <span>
#include <tuple>

#include "pg/server.h"

namespace colonnade::exec {

// The scan tuple has the child's columns, then the calls of GROUPING(), then the aggregates. Of the first, a group has
// its keys, and its first row's value for any other column that is used. The node's custom_exprs are the inputs
// of each aggregate in turn, over the child's columns.
struct AggregatePlan {
  struct Key {
    int column;
    Oid equality;
    Oid collation;

    auto fields() { return std::tie(column, equality, collation); }
  };
  // One way to group the rows. Only GROUPING SETS, ROLLUP and CUBE have several.
  struct Set {
    bool grouped;                    // No input gives no row, even if the planner has removed all keys as constant.
    std::span<const int> keys;       // Places among the plan's keys. The others are NULL in this set.
    std::span<const int> groupings;  // What each call of GROUPING() gives.

    auto fields() { return std::tie(grouped, keys, groupings); }
  };
  // Only so many groups are wanted, and they may be the first by one integer key.
  struct Limit {
    uint32_t groups = 0;  // 0 for no limit.
    int column = 0;
    bool descending = false;
    bool nulls_first = false;
    bool first_keys_come_last = false;  // In the table, and no key or extreme depends on the order of the rows.

    auto fields() { return std::tie(groups, column, descending, nulls_first, first_keys_come_last); }
  };

  // Groups that spill or are exchanged may go to partitions by stretches of one integer key, in place of their hashes.
  // They then keep the order that their rows had, which makes merging them quicker, and the work of the nodes above.
  struct Stretches {
    int key = -1;  // A place among the plan's keys, or -1 for hashes.
    int bits = 0;  // The low ones, in which a stretch's keys differ.

    auto fields() { return std::tie(key, bits); }
  };

  std::span<const Key> keys;
  std::span<const Set> sets;
  int expected_groups;
  Limit limit{};
  Stretches stretches{};  // Only for one set.

  auto fields() { return std::tie(keys, sets, expected_groups, limit, stretches); }
};

}  // namespace colonnade::exec
