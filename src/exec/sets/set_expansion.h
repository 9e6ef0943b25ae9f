// Each row of a child, once for each value that a set-returning function gives for it.
//
// unnest() of an array reads the elements itself. Any other function is called as PostgreSQL's nodes call it.
#pragma once

#include "exec/kernels/stored_array.h"
#include "exec/node/input.h"

namespace colonnade::exec {

// The scan tuple has the child's columns, the function's call, and the number of the value within its set. The node's
// custom_exprs are the call's arguments.
struct ExpansionPlan {
  bool keeps_empty_sets;  // As one NULL.

  auto fields() { return std::tie(keeps_empty_sets); }
};

class SetExpansion final : public Operator, private Batch {
 public:
  SetExpansion(Driver& driver, PlanState* child, const ExpansionPlan& plan);

  Batch* next() override;
  bool reads_first(const PlanState& /*child*/) const override { return false; }
  void rescan() override;
  void end() override {}

 private:
  bool read_batch();
  bool next_value(NullableDatum& value);
  template <class Append>
  uint32_t take_values(uint32_t capacity, Append append);
  std::optional<StoredColumn> stored(int index, Rows rows, Arena& arena) override;
  Vector fetch(int index, Rows rows, Arena& arena) override;

  Driver& driver_;
  ExpansionPlan plan_;
  int child_width_;
  ValueType type_;
  Input input_;

  ExprContext* context_ = nullptr;
  MemoryContext argument_memory_ = nullptr;
  SetExprState* call_ = nullptr;
  SlotFiller arguments_;
  Expression* array_ = nullptr;  // Only for unnest().
  Cutter pieces_;

  Batch* parents_ = nullptr;
  Vector arrays_;  // Of the parents, if their elements are read here.
  uint32_t parent_ = 0;
  int64_t values_of_parent_ = 0;
  bool is_set_open_ = false;
  std::optional<ElementType> element_type_;
  StoredArray elements_;

  Rows parent_rows_;
  Vector values_;
  Vector ordinals_;
  Arena arena_;
};

}  // namespace colonnade::exec
