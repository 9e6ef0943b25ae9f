#pragma once

#include <vector>

#include "exec/node/operator.h"
#include "exec/node/row_gatherer.h"

namespace colonnade::exec {

class Stage;

// The rows of a child plan, as batches. Vector nodes give theirs as they are, also from under an Append, and the
// rows of any other node are gathered. On its own, it is the operator of a node that only computes a target list.
class Input final : public Operator {
 public:
  // Only `columns`, in ascending order, will be read.
  Input(PlanState* parent, PlanState* child, std::vector<int> columns);

  Batch* next() override;
  void set_drained(bool drained) override;
  void add_hint(int column, const Hint& hint) override;
  void rescan() override;
  void end() override {}

 private:
  void enlist(PlanState* node, const std::vector<PlanState*>& relays);
  void pull();

  PlanState* parent_;
  PlanState* child_;
  std::vector<Stage*> stages_;
  RowGatherer rows_;
  uint32_t max_rows_ = kBatchRows;
  Batch* waiting_ = nullptr;  // Came while rows were being gathered.
  bool exhausted_ = false;
};

}  // namespace colonnade::exec
