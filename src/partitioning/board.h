// What the processes that carry out policies share. It is made on first use, and doesn't outlast a restart.
// Server-style.
#pragma once

#include <array>

#include "pg/server.h"

extern "C" {
#include "datatype/timestamp.h"
#include "storage/lwlock.h"
}

namespace colonnade::partitioning {

struct LastRun {
  Oid database;
  Oid table;
  TimestampTz time;
  int64 cold_state;  // A hash of the cold partitions when they were last found in order, or 0.
  // In the database's encoding, and empty if there was none. The second is from sorting.
  std::array<std::array<char, 256>, 2> errors;
  std::array<char, 96> failed_creation;  // A step. Later partitions would hide the gap that it left.
};

// A database that has a policy once this transaction commits.
struct Request {
  Oid database;
  TransactionId transaction;
};

// The next owner of policies in a database.
struct Finding {
  bool is_known;
  Oid owner;
  double shortest_period;  // In seconds.
  bool needs_sorting;      // That is what an owner's worker finds.
};

struct Board {
  LWLock lock;
  pid_t launcher;
  bool knows_all_databases;
  bool template_has_policy;  // It is template1.
  Finding finding;
  std::array<Request, 64> requests;
  std::array<LastRun, 1024> runs;

  // Of a table in this database. One that has none gets the oldest place if `adds`.
  LastRun* run_of(Oid table, bool adds);
};

Board& board();

// Returns what `use(Board&)` does. That must raise no error.
template <class Use>
auto with_board(Use use) {
  Board& shared = board();
  LWLockAcquire(&shared.lock, LW_EXCLUSIVE);
  const auto result = use(shared);
  LWLockRelease(&shared.lock);
  return result;
}

}  // namespace colonnade::partitioning
