#pragma once

#include "pg/server.h"

extern "C" {
#include "access/parallel.h"
}

namespace colonnade::pg {

// For a leader that is about to end a parallel plan. It would wait until the kernel has taken each worker's process
// apart, which takes milliseconds. This spares it the wait for those that have left the server: they have reported
// their statistics, and hold no lock, pin, segment or snapshot. Server-style.
void let_finished_workers_go(ParallelContext& context);

}  // namespace colonnade::pg
