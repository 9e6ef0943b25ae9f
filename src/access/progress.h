// Feeds the view colonnade.progress, through counters of the server's progress reporting that its own views ignore.
#pragma once

#include <cstdint>

#include "pg/server.h"

extern "C" {
#include "utils/backend_progress.h"
}

namespace colonnade::access {

// The view knows these numbers.
enum class Operation : uint8_t { kVacuumSorted = 1, kCluster = 2, kRecluster = 3, kCompact = 4 };
enum class Phase : uint8_t { kReading = 1, kSorting = 2, kWriting = 3, kIndexing = 4, kShrinking = 5 };

inline void report_operation(Operation operation) { pgstat_progress_update_param(19, int64(operation)); }
inline void report_rows_done(int64 rows) { pgstat_progress_update_param(16, rows); }

// `total_rows` is 0 if it is not known.
inline void report_phase(Phase phase, int64 total_rows) {
  pgstat_progress_update_param(18, int64(phase));
  pgstat_progress_update_param(17, total_rows);
  report_rows_done(0);
}

}  // namespace colonnade::access
