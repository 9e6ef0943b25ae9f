// All rows, sorted: a Sorter as a plan node.
//
// Below a Limit it sorts only the rows that the Limit returns, and counts those before them as skipped.
#pragma once

#include "exec/node/input.h"
#include "exec/sort/first_rows.h"

namespace colonnade::exec {

// The scan tuple is the child's.
struct SortPlan {
  std::span<const SortKey> keys;
  // If these are not 0, the consumer wants only the first few of the rows that tie in the leading keys, as for
  // DISTINCT ON. It may get more.
  uint32_t leading_keys;
  uint32_t wanted_rows;

  auto fields() { return std::tie(keys, leading_keys, wanted_rows); }
};

class FullSort final : public Operator {
 public:
  FullSort(Driver& driver, PlanState* child, const SortPlan& plan);

  Batch* next() override;
  bool reads_first(const PlanState& /*child*/) const override { return true; }
  bool shows_order(const PlanState& /*child*/, bool /*own_order_is_seen*/) const override { return false; }
  void rescan() override;
  void end() override { sorter_.clear(); }

 private:
  void read_input();

  Driver& driver_;
  Input input_;
  Sorter sorter_;
  std::optional<FirstRows> first_rows_;
  bool computed_ = false;
  Places wanted_{};
};

}  // namespace colonnade::exec
