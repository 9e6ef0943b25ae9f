// What a backend's helper threads have in common. They take no signals, and never call the server.
#pragma once

#include <algorithm>
#include <csignal>

#include "pg/server.h"

extern "C" {
#include "optimizer/cost.h"
}

namespace colonnade::pg {

// As many as a query may have workers.
inline int most_helper_threads() { return std::min(max_parallel_workers_per_gather, max_parallel_workers); }

// A new thread inherits the mask of its maker, and the server's signal handlers must not run on it.
class BlockedSignals {
 public:
  BlockedSignals() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before_);
  }
  BlockedSignals(const BlockedSignals&) = delete;
  BlockedSignals& operator=(const BlockedSignals&) = delete;
  ~BlockedSignals() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

}  // namespace colonnade::pg
