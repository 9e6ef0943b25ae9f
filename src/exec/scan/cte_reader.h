// Reads a CTE as batches.
//
// All scans of one CTE share a spool. The one that is furthest on runs the CTE's plan for another batch, so no more of
// it is computed than is read.
#pragma once

#include "exec/node/input.h"
#include "exec/spill/spool.h"

namespace colonnade::exec {

// The scan tuple is the CTE's.
struct CtePlan {
  int plan_id;    // It comes first for cte_read_by().
  int parameter;  // Through which the scans find each other.
  Node* name;

  auto fields() { return std::tie(plan_id, parameter, name); }
};

class CteReader final : public Operator {
 public:
  CteReader(Driver& driver, const CtePlan& plan);

  Batch* next() override;
  bool reads_first(const PlanState& /*child*/) const override { return false; }
  void rescan() override;
  void end() override;

 private:
  struct Results {
    Results(Driver& driver, PlanState* plan);

    PlanState* plan;
    Input input;
    Spool spool;
    bool is_complete = false;
    uint64_t version = 0;  // Of the parameters that they depend on.
  };

  std::unique_ptr<Results> own_results_;  // The first scan to start has them.
  Results* results_;
  uint64_t version_ = 0;
  size_t next_chunk_ = 0;
  ChunkBatch batch_;
};

}  // namespace colonnade::exec
