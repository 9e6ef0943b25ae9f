#pragma once

#include "exec/aggregate/aggregate_plan.h"
#include "exec/node/operator.h"
#include "vector/keys/key_index.h"

namespace colonnade::exec {

// For a grouping under a LIMIT: drops the rows of groups that will not be wanted.
//
// It keeps the first values of one integer key, as many as groups are wanted, and the last of them is a threshold. That
// only ever gets stricter. So a group within it has had all of its rows, and there are enough such groups.
class FirstKeys {
 public:
  FirstKeys(const AggregatePlan::Limit& limit, size_t memory_limit);

  // So that the input can skip rows by itself.
  RuntimeFilter filter(bool may_reorder);
  // Both are null if no row is left.
  Batch* narrow_input(Batch& rows);
  Batch* narrow_output(Batch& groups);
  void clear();

 private:
  Rows rows_within(const Vector& keys, Arena& arena) const;
  void tighten(Arena& arena);

  AggregatePlan::Limit limit_;
  KeyIndex seen_;  // The values that were within the threshold.
  std::optional<int64_t> threshold_;
  Vector operand_;
  Selection selection_;
};

}  // namespace colonnade::exec
