// How many rows a plan is sure to take from one of its nodes. A wrong answer costs time and nothing else. Server-style.
#pragma once

#include <cstdint>

#include "pg/demand.h"

extern "C" {
#include "executor/execdesc.h"
}

namespace colonnade::index_scans {

// Nodes don't know their parents, so a plan must be made known before rows_wanted_from() can say anything but 0.
void remember_plan(const QueryDesc& query);
// The executor is about to take `count` rows from the plan's top, or all if that is 0.
void note_run(const QueryDesc& query, uint64_t count);

// For a node that is running, from its last rescan on.
uint64_t rows_wanted_from(const PlanState& node);

}  // namespace colonnade::index_scans
