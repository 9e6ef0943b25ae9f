#pragma once

#include "pg/server.h"

namespace colonnade::interchange {

// For ANALYZE. It reads every footer, and some of the row groups. Ordinary C++.
int sample_rows(Relation table, int message_level, HeapTuple* rows, int most_rows, double* total_rows,
                double* dead_rows);

}  // namespace colonnade::interchange
