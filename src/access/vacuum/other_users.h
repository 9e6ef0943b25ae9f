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

// Runs `work(table)` under the exclusive lock, if that is to be had. It joins the lock's queue, where it holds others
// up, only if `may_queue` and the table's users have just proved to be quick.
void with_exclusive_lock(Relation table, bool may_queue, void (*work)(Relation));

}  // namespace colonnade::access
