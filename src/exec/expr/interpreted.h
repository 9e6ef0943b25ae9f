// Expressions that PostgreSQL's own interpreter evaluates.
#pragma once

#include <vector>

#include "exec/expr/expression.h"
#include "exec/vector/datums.h"

extern "C" {
#include "nodes/execnodes.h"
}

namespace colonnade::exec {

// Has the same value for all rows of a scan, and is evaluated when the first row needs it.
class Constant final : public Expression {
 public:
  Constant(const ValueType& type, Expr* node, PlanState* parent, ExprContext* context);

  // A vector of one row.
  const Vector& value();
  // The same, or null if no row has needed it yet and evaluating it might raise an error.
  const Vector* known_value() { return value_ || !can_fail() ? &value() : nullptr; }

  Vector evaluate(Batch& batch) override;
  void rescan() override;

 private:
  Expr* node_;
  ExprState* state_ = nullptr;
  ExprContext* context_;
  std::optional<Vector> value_;
  Vector repeated_;
  Arena arena_;
};

// Columns of a batch, on their way into a virtual slot.
class SlotFiller {
 public:
  void add(int column, int attribute, const ValueType& type) { columns_.push_back({column, attribute, type}); }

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
    const Datum* datums = nullptr;
    const uint8_t* nulls = nullptr;
  };

  std::vector<Column> columns_;
};

// Anything at all, a row at a time.
class RowExpression final : public Expression {
 public:
  // `context` has a scan slot for `inputs` to fill.
  RowExpression(const ValueType& type, Expr* node, SlotFiller inputs, PlanState* parent, ExprContext* context);

  Vector evaluate(Batch& batch) override;

 private:
  SlotFiller inputs_;
  ExprState* state_;
  ExprContext* context_;
};

}  // namespace colonnade::exec
