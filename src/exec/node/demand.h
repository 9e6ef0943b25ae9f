// Tells the vector nodes of a plan what the nodes above will do with their rows. That is known only when the plan is
// run, since the same one may serve a client that reads to the end and one that stops after a row. Server-style.
#pragma once

#include "pg/demand.h"

namespace colonnade::exec {

// As it starts out, it is right for any consumer.
struct Demand {
  bool all_rows = false;
  // Something volatile runs between one row and the next.
  bool effects_between_rows = true;
  LimitState* limit = nullptr;  // If that is the consumer itself.
  // Users count on rows in the table's order, though SQL doesn't promise it: as they come, in a list, or numbered.
  bool sees_order = true;
  ModifyTableState* change = nullptr;  // If that is the consumer itself.
};

// For each vector node, as it starts.
void watch_demand(EState* executor);

void install_demand();

}  // namespace colonnade::exec
