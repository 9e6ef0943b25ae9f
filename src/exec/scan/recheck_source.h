// When a row that is to be changed turns out to have a newer version, PostgreSQL runs a copy of the plan again, in
// which each table has just one row: that version, or the row that it had been joined to.
#pragma once

#include <memory>
#include <vector>

#include "vector/scan_source.h"

extern "C" {
#include "nodes/execnodes.h"
}

namespace colonnade::exec {

// Null unless the scan is in such a copy, and its table is one of those.
std::unique_ptr<ScanSource> recheck_source(ScanState& node, const std::vector<int>& columns);

}  // namespace colonnade::exec
