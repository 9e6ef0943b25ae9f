#pragma once

namespace colonnade::index_scans {

// Offers the planner loose index scans for DISTINCT and DISTINCT ON.
void install_skip_scan();

}  // namespace colonnade::index_scans
