#include "pg/worker_exit.h"

#include <algorithm>
#include <span>
#include <utility>

extern "C" {
#include "storage/procarray.h"
}

namespace colonnade::pg {
namespace {

// Its queue for errors goes with its last message, and it leaves the array of processes after all its cleaning up.
bool has_left(const ParallelWorkerInfo& worker) {
  pid_t pid = 0;
  if (worker.bgwhandle == nullptr) return true;
  return worker.error_mqh == nullptr &&
         (GetBackgroundWorkerPid(worker.bgwhandle, &pid) != BGWH_STARTED || BackendPidGetProc(pid) == nullptr);
}

}  // namespace

void let_finished_workers_go(ParallelContext& context) {
  constexpr int kLooks = 12;
  constexpr long kMicrosecondsBetweenLooks = 50;
  // They keep their slots a little longer, which the next statement must not miss.
  if (2 * context.nworkers_launched > std::min(max_parallel_workers, max_worker_processes - 1)) return;
  const std::span workers(context.worker, context.nworkers_launched);
  for (int look = 0; look < kLooks && !std::ranges::all_of(workers, has_left); ++look) {
    pg_usleep(kMicrosecondsBetweenLooks);
    CHECK_FOR_INTERRUPTS();
  }
  for (ParallelWorkerInfo& worker : workers) {
    if (worker.bgwhandle != nullptr && has_left(worker)) pfree(std::exchange(worker.bgwhandle, nullptr));
  }
}

}  // namespace colonnade::pg
