#pragma once

#include <memory>
#include <vector>

#include "exec/join/matcher.h"
#include "exec/node/driver.h"
#include "exec/node/input.h"
#include "exec/spill/partition_store.h"

namespace colonnade::exec {

// The scan tuple has the probe child's columns, then the build child's.
struct JoinPlan {
  struct Key {
    Expr* probe;
    Expr* build;
    Oid equality;
    Oid collation;
  };

  JoinType type;
  std::vector<Key> keys;  // A join with none has one that is always equal.
  bool has_no_keys;
  List* conditions;   // What else a pair must meet to match.
  List* expressions;  // All of the above.
};

// A hash join. If the build side doesn't fit in memory, both sides are partitioned and joined a partition at a time.
// In a parallel plan, each process builds a table of its own and probes it with its share of the rows.
class HashJoin final : public Operator {
 public:
  HashJoin(Driver& driver, PlanState* probe, PlanState* build, const JoinPlan& plan);

  Batch* next() override;
  bool reads_first(const PlanState& child) const override;
  void add_runtime_filter(int column, const RuntimeFilter& filter) override;
  void rescan() override;
  void end() override;

  const Filter& conditions() const { return conditions_; }

 private:
  struct Side {
    Side(Driver& driver, PlanState* child, int first_column, const JoinPlan& plan, Expr* JoinPlan::Key::* key);

    void declare_columns(RowStore& store) const;
    std::span<const Vector> evaluate_keys(Batch& batch) const;

    Driver& driver;
    int first_column;
    std::vector<int> columns;
    Input input;
    std::vector<Expression*> keys;
  };

  // Both sides, in partitions.
  struct Spill {
    PartitionStore build;
    PartitionStore probe;
  };

  enum class State : uint8_t { kUnstarted, kProbing, kFinishingTable, kBetweenTables };

  void push_down_keys(const JoinPlan& plan);
  void start_table(BatchSource& build, BatchSource& probe, int level);
  void start_probing(BatchSource& probe);
  bool start_next_partition();
  bool start_next_probe();
  void partition(const Side& side, BatchSource& source, RowStore& rows, PartitionStore& store);
  void write_out(const Side& side, RowStore& rows, PartitionStore& store);

  Driver& driver_;
  PlanState& node_;
  const PlanState* probe_child_;
  JoinRules rules_;
  size_t memory_limit_;
  Side probe_;
  Side build_;
  Filter conditions_;
  JoinTable table_;
  Matcher matcher_;
  bool probe_keys_can_fail_;
  bool has_no_keys_;
  Bitmapset* table_parameters_;  // Those that the table depends on.

  State state_ = State::kUnstarted;
  BatchSource* probe_source_ = nullptr;
  Slicer probe_rows_;
  std::vector<Vector> build_keys_;  // For the probe side's scans. Empty unless the table has the whole build side.
  Arena key_arena_;

  std::vector<std::unique_ptr<Spill>> spills_;  // A spill's partitions come before those below it.
  PartitionStore::Reader build_reader_;
  PartitionStore::Reader probe_reader_;
};

}  // namespace colonnade::exec
