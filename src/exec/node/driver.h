// What a vector node does around its operator.
//
// It takes a batch from the operator, narrows it by the node's filter, and hands on what passes. PostgreSQL's nodes get
// the rows one by one, and compute the target list themselves. Another vector node gets whole batches of the target
// list, in a slot that an Append between the two passes along, and across a Gather as packed batches. Which of
// these it is never changes once a node has run.
//
// A batch is valid until the next call, so the driver asks its operator again only when all of the last has gone.
#pragma once

#include <memory>
#include <vector>

#include "exec/expr/filter.h"
#include "exec/expr/interpreted.h"
#include "exec/node/demand.h"
#include "exec/node/operator.h"
#include "exec/node/packed_batch.h"
#include "exec/node/projection.h"
#include "exec/node/scan_history.h"
#include "vector/row_store.h"

namespace colonnade::exec {

class Driver;

// The executor's state of every vector node.
struct DriverState {
  CustomScanState base;
  Driver* driver;
};

// The ExecCustomScan method of every vector node.
TupleTableSlot* run_driver(CustomScanState* node) noexcept;

class Driver {
 public:
  // `flags` are those of ExecInitNode().
  Driver(ScanState* node, int flags);

  // Null for any other node.
  static Driver* of(PlanState* node);
  // Null for a slot that holds a row.
  static Batch* batch_in(TupleTableSlot* slot);

  ScanState& node() const { return *node_; }
  const CustomScan& plan() const { return *castNode(CustomScan, node_->ps.plan); }
  Compiler& compiler() { return compiler_; }
  Filter& filter() { return filter_; }
  Operator& source() const { return *source_; }
  // The filter and the target list.
  List* own_expressions() const;
  ValueType column_type(int column) const;
  // An empty store for these columns of the scan tuple, which it numbers from `first_column`.
  RowStore store_for(const std::vector<int>& columns, int first_column = 0) const;

  void set_source(std::unique_ptr<Operator> source);
  // Switches to batches. `relays` are the nodes that they pass on their way.
  void hand_on_batches(std::vector<PlanState*> relays);
  bool hands_on_batches() const { return output_ == Output::kBatches || output_ == Output::kPackedBatches; }
  // About a column of the target list.
  void add_runtime_filter(int column, const RuntimeFilter& filter);
  void set_summarizer(const Summarizer& summarizer);

  void set_demand(Demand demand) { demand_ = demand; }
  const Demand& demand() const { return demand_; }
  Demand demand_on(const PlanState& child) const;
  // Some of its own expressions are volatile. It then takes each row through them in turn, and hands on rows.
  bool has_effects() const { return hazard_ == Hazard::kEffects; }
  // Of its own expressions.
  Hazard hazard() const { return hazard_; }
  // The consumer, if it is a Limit that counts just the operator's rows.
  LimitState* limit_above() const { return filter_.empty() ? demand_.limit : nullptr; }
  // Its target list has `ctid` or `tableoid`.
  bool returns_identity() const { return returns_identity_; }
  // The consumer expects to read the same rows again.
  bool expects_rewind() const { return expects_rewind_; }

  void set_memory_limit(size_t bytes) { memory_->limit = bytes; }

  Counts& counts() { return counts_; }
  // With what is known only at the end.
  Counts final_counts();

  TupleTableSlot* next_slot();
  void create_shared(void* memory, ParallelContext* context);
  void detach_shared();
  void rescan();
  void end();

 private:
  struct BatchSlot {
    TupleTableSlot slot;
    Batch* batch;
  };

  enum class Output : uint8_t { kUndecided, kBatches, kPackedBatches, kRows, kComputedRows };

  Output choose_output();
  void compile_outputs();
  bool find_rows();
  void count_rows(uint32_t rows);
  void release_memory();
  Batch* next_batch();
  TupleTableSlot* next_batch_slot();
  TupleTableSlot* next_packed_slot();
  TupleTableSlot* next_computed_row_slot();
  bool fill_scan_slot();
  TupleTableSlot* next_row_slot();

  ScanState* node_;
  Compiler compiler_;
  Filter filter_;
  std::unique_ptr<Operator> source_;
  Hazard hazard_;
  ParallelContext* workers_ = nullptr;  // In their leader, while they run.
  bool expects_rewind_;
  bool returns_identity_;
  bool has_been_rescanned_ = false;
  Demand demand_;
  Counts counts_;
  std::shared_ptr<MemoryAccount> memory_ = std::make_shared<MemoryAccount>();

  Batch* batch_ = nullptr;
  Rows passed_;  // Of that batch.
  uint32_t next_passed_ = 0;
  Selection selection_;
  Arena arena_;

  Output output_ = Output::kUndecided;
  Projection projection_;
  std::vector<std::unique_ptr<Expression>> system_columns_;
  Cutter outputs_;
  BatchSlot batch_slot_;
  std::vector<PlanState*> counted_nodes_;

  SlotFiller row_filler_;
  bool has_loaded_whole_batch_ = false;
  std::unique_ptr<BatchPacker> packer_;
  std::unique_ptr<ScanHistory> history_;
  SlotFiller output_filler_;
  uint32_t next_output_ = 0;
  uint32_t output_count_ = 0;
};

}  // namespace colonnade::exec
