#pragma once

#include <optional>

#include "exec/expr/dependencies.h"
#include "vector/batch.h"
#include "vector/datums.h"
#include "vector/row_selection.h"

namespace colonnade::exec {

// An expression that is evaluated for all rows of a batch, and for no others.
class Expression {
 public:
  explicit Expression(const ValueType& type, std::optional<int> column = {}) : type_(type), column_(column) {}
  virtual ~Expression() = default;

  const ValueType& type() const { return type_; }
  Hazard hazard() const { return hazard_; }
  // If so it must not see a row that PostgreSQL would keep from it, except in a speculation.
  bool can_fail() const { return exec::can_fail(hazard_); }
  bool runs_subquery() const { return runs_subquery_; }
  // It costs more than leaving out the rows that don't need it.
  bool is_costly() const { return costly_; }
  // What it makes of a batch may be too large to hold, because of long values or many intermediate ones.
  bool may_outgrow_batch() const {
    return makes_long_values_ || parts_ > kExpansionBudget / (2 * kBatchRows * sizeof(int64_t));
  }

  // The result lasts as long as the batch, or until the next call.
  virtual Vector evaluate(Batch& batch) = 0;
  // The same, but numerics may come in the form kWide.
  virtual Vector evaluate_wide(Batch& batch) { return evaluate(batch); }
  // The rows where a boolean is true.
  virtual Rows select(Batch& batch) { return true_rows(evaluate(batch), batch.arena()); }
  // Forgets whatever depends on parameters.
  virtual void rescan() {}
  // Frees what it has kept to be quick.
  virtual void release_memory() {}
  // Set if the expression is nothing but a column.
  std::optional<int> column() const { return column_; }

  // For the compiler.
  void set_traits(const Dependencies& dependencies) {
    hazard_ = dependencies.hazard;
    runs_subquery_ = dependencies.on_subquery;
  }

 protected:
  void mark_costly(bool costly = true) { costly_ = costly_ || costly; }
  void mark_long_values(bool may) { makes_long_values_ = makes_long_values_ || may; }
  Expression* adopt(Expression* operand) {
    mark_costly(operand->costly_);
    mark_long_values(operand->makes_long_values_);
    parts_ += operand->parts_;
    return operand;
  }

 private:
  ValueType type_;
  std::optional<int> column_;
  Hazard hazard_ = Hazard::kNone;
  bool runs_subquery_ = false;
  bool costly_ = false;
  bool makes_long_values_ = false;
  size_t parts_ = 1;
};

class ColumnReference final : public Expression {
 public:
  ColumnReference(const ValueType& type, int index) : Expression(type, index) {}

  Vector evaluate(Batch& batch) override { return batch.column(column().value_or(0)); }
};

}  // namespace colonnade::exec
