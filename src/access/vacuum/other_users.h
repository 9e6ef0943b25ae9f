// VACUUM waits only briefly for the other users of a table. Server-style.
#pragma once

#include <chrono>

#include "pg/server.h"

namespace colonnade::access {

inline constexpr std::chrono::milliseconds kMoment{20};
// For the sake of a good part of the file.
inline constexpr std::chrono::milliseconds kLongestWait{250};

// Whether the transactions that hold a lock on the table now end within that time. It holds up none that come later.
bool outlasts_present_users(Relation table, std::chrono::milliseconds patience);

// Runs `work(table)` under the exclusive lock, if that comes free in a moment.
bool with_exclusive_lock(Relation table, void (*work)(Relation));

// The same, but from the lock's queue, where it holds others up. The caller must have no table locked, or a user who
// asked for that one could be told of a deadlock.
void queue_for_exclusive_lock(Oid table, void (*work)(Oid));

}  // namespace colonnade::access
