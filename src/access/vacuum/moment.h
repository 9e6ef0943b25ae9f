// VACUUM waits only a moment for a table to come free, and never in the lock's queue, where it would hold others up.
#pragma once

#include "pg/server.h"

namespace colonnade::access {

// Tries `succeeds()` for about 20 ms.
template <class Attempt>
bool happens_in_a_moment(Attempt succeeds) {
  constexpr int kTries = 10;
  constexpr long kPauseMicroseconds = 2000;
  for (int tries = 1; !succeeds(); ++tries) {
    if (tries == kTries) return false;
    pg_usleep(kPauseMicroseconds);
  }
  return true;
}

}  // namespace colonnade::access
