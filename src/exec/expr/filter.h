// Conditions that a row must all meet, in the planner's order.
//
// Those that can't fail run on the whole batch. So do the others if the consumer is sure to take all rows, or if a
// speculation gets through them. Otherwise, and always from the first volatile one on, the filter *steps*: it takes
// one row through all remaining conditions with PostgreSQL's interpreter, and looks at the next only when asked again.
#pragma once

#include <vector>

#include "exec/expr/compiler.h"
#include "exec/expr/cutter.h"

namespace colonnade::exec {

class Filter {
 public:
  struct Condition {
    Expr* node;
    Expression* expression;
    bool is_met = false;                 // All rows of the present batch are known to meet it.
    RowExpression* for_steps = nullptr;  // Made at the first step.
    bool is_loaded = false;              // `for_steps` has the columns of the present candidates.
  };

  Filter(List* quals, Compiler& compiler);

  std::vector<Condition>& conditions() { return conditions_; }
  // Among the conditions that are not known to be met.
  bool has(Hazard least) const { return first_with(least) < conditions_.size(); }
  bool empty() const { return conditions_.empty(); }

  // `reaches_all` says that PostgreSQL would test every row of the batch.
  void start(Batch& batch, bool reaches_all);
  void clear() { next_ = candidates_.size = 0; }
  void release_memory();
  bool done() const { return next_ == candidates_.size; }
  // Some of the next rows that pass, which may be none. While it steps, it looks only at rows before `end`.
  Rows next(uint32_t end = kBatchRows);

  bool is_stepping() const { return first_stepped_ < conditions_.size(); }
  // These two are for while it steps and is not done.
  uint32_t next_row() const { return candidates_[next_]; }
  void skip_to(uint32_t row);

  // How many rows have failed a condition since the last call.
  uint32_t take_removed() { return std::exchange(removed_, 0); }

 private:
  size_t first_with(Hazard least) const;
  Speculation::Outcome narrow_candidates(size_t end, bool avoids_errors);
  void speculate();
  bool holds(Condition& condition, uint32_t candidate);

  Compiler& compiler_;
  std::vector<Condition> conditions_;
  Cutter cutter_;

  Batch* batch_ = nullptr;
  Rows candidates_;  // They meet the conditions before `first_stepped_`.
  uint32_t next_ = 0;
  size_t first_stepped_ = 0;
  uint32_t removed_ = 0;

  Selection candidate_batch_;
  Batch* stepped_batch_ = nullptr;
  uint32_t next_attempt_ = 0;  // The candidate at which to speculate again, if that is not 0.
  uint32_t attempt_gap_ = 0;
  uint16_t passed_row_ = 0;
  Arena row_arena_;
};

}  // namespace colonnade::exec
