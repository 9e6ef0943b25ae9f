// Stands below PostgreSQL's node for an UPDATE. Once that has turned out to be dense, it updates rows of row groups
// itself, a stored vector at a time: it takes their other columns from the group, checks the new rows, points the old
// versions at numbers that the insert buffer has reserved, and appends the new ones. It passes each other row up in
// its turn, so that waits, rechecks, errors and moves between partitions are PostgreSQL's.
#pragma once

#include "exec/node/input.h"
#include "exec/write/handover.h"
#include "exec/write/table_writer.h"
#include "exec/write/writing_executor.h"
#include "storage/stored_batch.h"

namespace colonnade::exec {

struct UpdatePlan {
  Oid table;
  int tid_column;
  bool counts_rows;  // For the command's tag.
  bool checks_partition;
  std::span<const int> targets;  // The attribute, from 0, for each of the child's first columns.

  auto fields() { return std::tie(table, tid_column, counts_rows, checks_partition, targets); }
};

class Update final : public Operator {
 public:
  Update(Driver& driver, PlanState* child, const UpdatePlan& plan);

  Batch* next() override;
  bool reads_first(const PlanState& /*child*/) const override { return false; }
  void release_memory() override { end(); }
  void rescan() override;
  void end() override;

 private:
  // What it needs once the update is dense.
  struct Writing {
    Writing(Relation table, const UpdatePlan& plan, CommandId command);

    WritingExecutor executor;
    std::vector<int> indexed_strings;
    std::optional<TableWriter> writer;
    storage::GroupReader group;
    storage::StoredBatch stored;
    Arena arena;
  };

  Rows open_stored_vector();
  uint32_t start_run(Rows stored_rows);
  uint32_t update_next_rows();
  uint32_t write_run(uint32_t rows);

  PlanState& node_;
  UpdatePlan plan_;
  Input input_;
  Relation table_ = nullptr;
  std::unique_ptr<Writing> writing_;
  Batch* batch_ = nullptr;
  Slicer rows_;
  Handover handover_;
  std::span<const ItemPointerData> tids_;  // Of the rows that are left of the batch.
};

}  // namespace colonnade::exec
