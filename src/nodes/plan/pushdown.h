// What postgres_fdw may send to a node. Server-style.
//
// By itself it sends whatever is immutable. That is too much where a condition could reveal rows that a policy hides,
// where the node orders text differently, and where an update must be checked here. It also drops SKIP LOCKED, NOWAIT
// and TABLESAMPLE.
#pragma once

#include "nodes/wrapper.h"

namespace colonnade::nodes {

void limit_pushdown(FdwRoutine& routine);

}  // namespace colonnade::nodes
