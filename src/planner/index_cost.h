#pragma once

namespace colonnade::planner {

// Adds the work of decoding columns to the cost of index paths on colonnade tables.
void install_index_cost();

}  // namespace colonnade::planner
