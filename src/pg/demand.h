// How many rows a running plan is sure to take from its nodes. Server-style.
#pragma once

#include <cstdint>

#include "pg/server.h"

extern "C" {
#include "nodes/execnodes.h"
#include "nodes/extensible.h"
}

namespace colonnade::pg {

inline constexpr uint64_t kEveryRow = UINT64_MAX;

// The demand on a plan's top, given the count of ExecutorRun().
inline uint64_t rows_of_run(uint64_t count) { return count == 0 ? kEveryRow : count; }

// What `parent` takes from `child`, each time that it starts to read it, if `parent` must itself return `rows`.
// 0 promises nothing. A hash join counts as reading its outer side, though it stops if the inner one is empty.
uint64_t rows_taken(const PlanState& parent, const PlanState& child, uint64_t rows);

// The same for one kind of custom scan, of which nothing is promised otherwise.
using CustomDemand = uint64_t (*)(const CustomScanState& parent, const PlanState& child, uint64_t rows);
void declare_demand(const CustomExecMethods& kind, CustomDemand demand);

}  // namespace colonnade::pg
