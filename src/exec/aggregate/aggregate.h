#pragma once

#include <memory>
#include <vector>

#include "exec/aggregate/group_exchange.h"
#include "exec/aggregate/grouping_set.h"
#include "exec/node/input.h"

namespace colonnade::exec {

// GROUP BY, DISTINCT and aggregates. In a parallel plan each process returns some of the groups, complete.
class Aggregate final : public Operator {
 public:
  Aggregate(Driver& driver, PlanState* child, AggregatePlan plan);

  Batch* next() override;
  bool reads_first(const PlanState& /*child*/) const override { return true; }
  void rescan() override;
  void end() override;

  size_t shared_size(int workers) const override;
  void create_shared(void* memory, ParallelContext* context) override;
  void reset_shared() override;
  void attach_shared(void* memory) override;
  void detach_shared() override;

 private:
  std::vector<size_t> shared_log_bytes() const;
  void compute();

  AggregatePlan plan_;
  Input input_;
  std::vector<std::unique_ptr<GroupingSet>> sets_;
  std::vector<Grouping*> tables_;  // The groups of each set, then all tables of distinct values.
  GroupExchange* exchange_ = nullptr;

  bool computed_ = false;
  size_t next_set_ = 0;
};

}  // namespace colonnade::exec
