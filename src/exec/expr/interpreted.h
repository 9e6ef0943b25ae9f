// Expressions that PostgreSQL's own interpreter evaluates.
#pragma once

#include <vector>

#include "exec/expr/by_paths.h"
#include "exec/expr/expression.h"
#include "exec/expr/speculation.h"
#include "vector/datums.h"

extern "C" {
#include "nodes/execnodes.h"
}

namespace colonnade::exec {

// What the expressions of one plan node have in common.
struct Interpreter {
  PlanState* node;
  ExprContext* context;  // It has a scan slot of its own.
  Speculation& speculation;
  Arena& constants;  // Emptied at each rescan.
};

// Has the same value for all rows of a scan, and is evaluated when the first row needs it.
class Constant final : public Expression {
 public:
  Constant(const ValueType& type, Expr* node, const Interpreter& interpreter);

  bool is_literal() const { return state_ == nullptr; }
  // A vector of one row.
  const Vector& value();
  // The same, or null if no row has needed it yet and evaluating it might raise an error.
  const Vector* known_value();

  Vector evaluate(Batch& batch) override;
  void rescan() override;
  void release_memory() override { rescan(); }

 private:
  Expr* node_;
  ExprState* state_ = nullptr;
  Interpreter interpreter_;
  std::optional<Vector> value_;
  Vector repeated_;
};

// Columns of a batch, on their way into a virtual slot.
class SlotFiller {
 public:
  void add(int column, int attribute, const ValueType& type) { columns_.push_back({column, attribute, type}); }
  // Those that some expressions use, and of documents only what they look at. `first_column` is as for the compiler.
  void add_inputs(void* expressions, int first_column, const PlanState& node);

  void load(Batch& batch);
  // Leaves the slot's other attributes as they are. Raises no error.
  void fill(TupleTableSlot* slot, uint32_t row) const {
    for (const Column& column : columns_) {
      slot->tts_values[column.attribute] = column.datums[row];
      slot->tts_isnull[column.attribute] = column.nulls != nullptr && column.nulls[row] != 0;
    }
  }

 private:
  struct Column {
    int index;
    int attribute;
    ValueType type;
    std::optional<Paths> paths{};
    const Datum* datums = nullptr;
    const uint8_t* nulls = nullptr;
  };

  std::vector<Column> columns_;
};

// Anything at all, a row at a time.
class RowExpression final : public Expression {
 public:
  // The column with the operand of the CASE whose condition this is part of.
  struct CaseOperand {
    int column;
    ValueType type;
  };

  RowExpression(const ValueType& type, Expr* node, SlotFiller inputs, std::optional<CaseOperand> case_operand,
                const Interpreter& interpreter);

  Vector evaluate(Batch& batch) override;

  // For a condition whose rows are taken one by one.
  void load(Batch& batch);
  bool holds_for(uint32_t row);

 private:
  NullableDatum value_for(uint32_t row);

  SlotFiller inputs_;
  std::optional<CaseOperand> case_operand_;
  const Datum* case_datums_ = nullptr;
  const uint8_t* case_nulls_ = nullptr;
  ExprState* state_;
  Interpreter interpreter_;
};

}  // namespace colonnade::exec
