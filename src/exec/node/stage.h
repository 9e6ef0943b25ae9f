#pragma once

#include <memory>
#include <vector>

#include "exec/expr/filter.h"
#include "exec/expr/interpreted.h"
#include "exec/node/operator.h"

namespace colonnade::exec {

class Stage;

// The executor's state of every vector node.
struct StageNode {
  CustomScanState base;
  Stage* stage;
};

// The ExecCustomScan method of every vector node.
TupleTableSlot* execute_stage(CustomScanState* node) noexcept;

// What a vector node does around its operator: it applies the filter, and hands the rows on. PostgreSQL's nodes get
// them one by one. Another vector node gets whole batches, in a slot that an Append between the two passes along.
class Stage {
 public:
  explicit Stage(ScanState* node);

  // Null for any other node.
  static Stage* of(PlanState* node);
  // Null for a slot that holds a row.
  static Batch* batch_in(TupleTableSlot* slot);

  ScanState& node() const { return *node_; }
  Compiler& compiler() { return compiler_; }
  Filter& filter() { return filter_; }
  Operator& source() const { return *source_; }
  // The filter and the target list.
  List* own_expressions() const;
  ValueType column_type(int column) const;

  void set_source(std::unique_ptr<Operator> source);
  // Switches to batches. `relays` are the nodes that they pass on their way.
  void hand_on_batches(std::vector<PlanState*> relays);
  bool hands_on_batches() const { return hands_on_batches_; }
  void set_drained(bool drained);
  // About a column of the target list.
  void add_hint(int column, const Hint& hint);
  // Whether some conditions see the rows one by one, because the consumer may stop before one that would fail.
  bool is_cautious() const;

  TupleTableSlot* next_slot();
  void rescan();

 private:
  // The target list's values for a batch.
  class Projection final : public Batch {
   public:
    void add(Expression* expression) { expressions_.push_back(expression); }
    const std::vector<Expression*>& expressions() const { return expressions_; }
    Batch& of(Batch& input);
    Summary summary(int index) override;

   private:
    Vector fetch(int index, Rows rows, Arena& arena) override;

    std::vector<Expression*> expressions_;
    Batch* input_ = nullptr;
  };

  struct BatchSlot {
    TupleTableSlot slot;
    Batch* batch;
  };

  Batch* next_batch();
  TupleTableSlot* next_batch_slot();
  TupleTableSlot* next_row_slot();

  ScanState* node_;
  Compiler compiler_;
  Filter filter_;
  std::unique_ptr<Operator> source_;
  bool drained_ = false;
  Slicer passed_;
  size_t first_cautious_ = 0;

  bool hands_on_batches_ = false;
  bool projection_can_fail_ = false;
  Projection projection_;
  BatchSlot batch_slot_;
  std::vector<PlanState*> counted_nodes_;

  SlotFiller row_filler_;
  uint32_t row_count_ = 0;
  uint32_t next_row_ = 0;
};

}  // namespace colonnade::exec
