#pragma once

#include "exec/scan/table_scan.h"

extern "C" {
#include "nodes/pathnodes.h"
}

namespace colonnade::planner {

// Those that a scan may look a join's keys up in, the smallest first. Server-style.
std::span<const exec::KeyedIndex> keyed_indexes_of(const RelOptInfo& table);

}  // namespace colonnade::planner
