#pragma once

#include <memory>
#include <vector>

#include "exec/node/driver.h"
#include "vector/row_gatherer.h"

namespace colonnade::exec {

inline int width_of(const PlanState* child) { return list_length(child->plan->targetlist); }

// The rows of a child plan, as batches. Vector nodes give theirs as they are, also from under an Append or a
// Gather, and the rows of any other node are gathered. On its own, it is the operator of a node that only
// filters and computes a target list.
class Input final : public Operator {
 public:
  // Only `columns`, in ascending order, will be read.
  Input(Driver& parent, PlanState* child, std::vector<int> columns);

  Batch* next() override;
  bool reads_first(const PlanState& /*child*/) const override { return false; }
  void add_runtime_filter(int column, const RuntimeFilter& filter) override;
  // Not an override, since a node between the two might filter the rows.
  void offer(const Summarizer& summarizer);
  void release_memory() override { rows_.release_memory(); }
  void rescan() override;
  void end() override {}

  // Of running the child.
  Hazard hazard();
  // These two are for a rescan. No parameter that the child depends on has changed.
  bool is_unchanged() const;
  // And a sort of PostgreSQL's would then give the same rows, even if they are volatile.
  bool can_be_replayed() { return is_unchanged() && (parent_.expects_rewind() || hazard() != Hazard::kEffects); }

 private:
  void enlist(PlanState* node, const std::vector<PlanState*>& relays);
  uint32_t rows_to_gather(Demand demand);
  void pull(uint32_t max_rows);

  Driver& parent_;
  PlanState* child_;
  std::vector<Driver*> drivers_;
  RowGatherer rows_;
  bool crosses_gather_ = false;
  ChunkBatch unpacked_;
  std::optional<Hazard> hazard_;
  uint32_t last_gathered_ = 0;
  Batch* waiting_ = nullptr;  // Came while rows were being gathered.
  bool exhausted_ = false;
};

}  // namespace colonnade::exec
