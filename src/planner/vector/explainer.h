#pragma once

#include <string>
#include <vector>

#include "exec/node/driver.h"

struct ExplainState;

namespace colonnade::planner {

// Adds properties to a vector node's part of EXPLAIN, in any format. Ordinary C++.
class Explainer {
 public:
  Explainer(PlanState& node, List* ancestors, ExplainState* state);

  // Over the node's scan tuple.
  std::string text_of(void* expression) const;
  std::string column_text(int column) const;

  void text(const char* label, const std::string& text) const;
  void list(const char* label, const std::vector<std::string>& members) const;
  // The conjunction of some conditions, if there are any.
  void conditions(const char* label, List* conditions) const;
  // Under ANALYZE, the sum over all loops and workers.
  void total(const char* label, exec::Counter counter) const;
  void disk_usage() const;
  void row_by_row(exec::Driver& driver) const;

 private:
  PlanState& node_;
  ExplainState* state_;
  List* context_;
};

}  // namespace colonnade::planner
