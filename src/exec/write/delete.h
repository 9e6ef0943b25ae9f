// Stands below PostgreSQL's node for a DELETE, and deletes what it can itself, many rows at a time. It passes each
// other row up in its turn, so that waits, rechecks and errors are PostgreSQL's, and come in the same order.
#pragma once

#include "exec/node/input.h"
#include "exec/write/handover.h"

namespace colonnade::exec {

struct DeletePlan {
  Oid table;
  int tid_column;
  bool counts_rows;  // For the command's tag.

  auto fields() { return std::tie(table, tid_column, counts_rows); }
};

// They last as long as the batch.
std::span<const ItemPointerData> tids_in(Batch& batch, int column);

class Delete final : public Operator {
 public:
  Delete(Driver& driver, PlanState* child, const DeletePlan& plan);

  Batch* next() override;
  bool reads_first(const PlanState& /*child*/) const override { return false; }
  void rescan() override;
  void end() override {}

 private:
  uint32_t delete_next_rows();

  PlanState& node_;
  DeletePlan plan_;
  Input input_;
  Slicer rows_;
  Handover handover_;
  std::span<const ItemPointerData> tids_;  // Of the rows that are left of the batch.
};

}  // namespace colonnade::exec
