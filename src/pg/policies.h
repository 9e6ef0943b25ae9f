// The checks that row security makes on a row before it is written. Server-style.
#pragma once

#include "pg/server.h"

extern "C" {
#include "optimizer/optimizer.h"
}

namespace colonnade::pg {

// For the WithCheckOptions of a query or a plan.
inline bool reads_system_columns(List* checks) {
  foreach_ptr(Node, value, checks == NIL ? NIL : pull_vars_of_level(reinterpret_cast<Node*>(checks), 0)) {
    if (IsA(value, Var) && castNode(Var, value)->varattno < 0) return true;
  }
  return false;
}

}  // namespace colonnade::pg
