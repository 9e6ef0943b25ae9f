// Stands below PostgreSQL's node for an INSERT, and gives whole batches to the table. It passes up those with a row
// that breaks NOT NULL or needs toasting, so that the error and the stored row are PostgreSQL's.
#pragma once

#include "exec/node/input.h"

namespace colonnade::exec {

struct InsertPlan {
  Oid table;
  bool counts_rows;  // For the command's tag.

  auto fields() { return std::tie(table, counts_rows); }
};

class Insert final : public Operator {
 public:
  Insert(Driver& driver, PlanState* child, const InsertPlan& plan);

  Batch* next() override;
  bool reads_first(const PlanState& /*child*/) const override { return false; }
  void rescan() override { input_.rescan(); }
  void end() override {}

 private:
  bool try_insert(Relation table, Batch& batch);

  PlanState& node_;
  InsertPlan plan_;
  Input input_;
  uint64_t rows_passed_up_ = 0;
};

}  // namespace colonnade::exec
