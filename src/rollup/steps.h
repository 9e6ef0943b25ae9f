// Expressions of one column that are the same for all values between two that agree. Server-style.
#pragma once

#include <optional>

#include "exec/expr/nodes.h"

namespace colonnade::rollup {

// That holds while none of these zones changes its offset.
struct Zones {
  List* names = NIL;  // Strings. An empty one is the session's.
  bool takes_local_time = false;

  auto fields() { return std::tie(names, takes_local_time); }
};

struct Step {
  Var* column;
  Expr* witness;  // What must agree. It is the expression itself, or the bucket that it is a function of.
  double width;   // Roughly, in microseconds or the column's own units. Infinite for a comparison.
  Zones zones;
};

// The expression has been simplified by the planner.
std::optional<Step> step_of(Node* expression);

}  // namespace colonnade::rollup
