// The SQL functions that stand for a COPY. They run it as a statement, so that every hook sees it. Server-style.
#pragma once

#include <cstdint>

namespace colonnade::interchange_loader {

// Runs a utility statement that returns no rows, and gives the number of rows that it reports.
uint64_t run_statement(const char* sql);

}  // namespace colonnade::interchange_loader
