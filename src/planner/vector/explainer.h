#pragma once

#include <string>
#include <vector>

#include "exec/node/driver.h"

struct ExplainState;

namespace colonnade::planner {

// Adds properties to a vector node's part of EXPLAIN, in any format. Ordinary C++.
class Explainer {
 public:
  Explainer(exec::Driver& driver, List* ancestors, ExplainState* state);

  // Over the node's scan tuple.
  std::string text_of(void* expression) const;
  std::string column_text(int column) const;

  void text(const char* label, const std::string& text) const;
  void list(const char* label, const std::vector<std::string>& members) const;
  // The conjunction of some conditions, if there are any.
  void conditions(const char* label, List* conditions) const;
  // Under ANALYZE, the sum over all loops and workers.
  void total(const char* label, exec::Counter counter) const;
  void total_if_any(const char* label, exec::Counter counter) const {
    if (counts_[counter] > 0) total(label, counter);
  }
  // Leaves out, from here on, whatever depends on the values that the node has met.
  void conceal_values() { conceals_values_ = true; }
  // Its time, memory and temporary files.
  void resources(std::span<PlanState* const> children) const;
  void row_by_row() const;

 private:
  bool has_run() const;

  exec::Driver& driver_;
  PlanState& node_;
  exec::Counts counts_;
  bool conceals_values_ = false;
  ExplainState* state_;
  List* context_;
};

}  // namespace colonnade::planner
