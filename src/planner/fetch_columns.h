#pragma once

namespace colonnade::planner {

// Keeps the target lists of stock scans on colonnade tables to the columns that the query uses.
void install_fetch_columns();

}  // namespace colonnade::planner
