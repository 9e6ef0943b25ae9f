// Stands below PostgreSQL's node for an INSERT, and gives whole batches to a Destination. It passes up what that
// leaves, so that errors, toasted rows and the actions of ON CONFLICT are PostgreSQL's.
#pragma once

#include "exec/node/input.h"
#include "exec/write/destination.h"
#include "exec/write/handover.h"

namespace colonnade::exec {

struct InsertPlan {
  Oid table;
  bool counts_rows;  // For the command's tag.
  OnConflictAction on_conflict;
  std::span<const Oid> arbiters;

  auto fields() { return std::tie(table, counts_rows, on_conflict, arbiters); }
};

class Insert final : public Operator {
 public:
  Insert(Driver& driver, PlanState* child, const InsertPlan& plan);

  Batch* next() override;
  bool reads_first(const PlanState& /*child*/) const override { return false; }
  void rescan() override;
  void end() override;

 private:
  void open();
  uint32_t insert_next_rows();

  const Driver& driver_;
  PlanState& node_;
  InsertPlan plan_;
  Input input_;
  Relation table_ = nullptr;
  std::unique_ptr<Destination> destination_;
  Slicer rows_;
  Handover handover_;
};

}  // namespace colonnade::exec
