// Lets the server's COPY FROM take its rows from a function of ours. Server-style.
#pragma once

#include <utility>

#include "pg/server.h"

extern "C" {
#include "commands/copy.h"
#include "commands/copyfrom_internal.h"
}

namespace colonnade::pg {

// CopyFrom() bounds its buffer of rows by the lengths of their lines, and inserts them all after one that is this long.
inline constexpr int kFlushingLineLength = 1 << 30;

}  // namespace colonnade::pg

#if PG_VERSION_NUM >= 180000

extern "C" {
#include "commands/copyapi.h"
}

namespace colonnade::pg {

// CopyFrom(), with the rows of `routine`.
inline uint64 copy_from(CopyFromState state, const CopyFromRoutine& routine) {
  const CopyFromRoutine* servers_routine = std::exchange(state->routine, &routine);
  const uint64 rows = CopyFrom(state);
  state->routine = servers_routine;
  return rows;
}

// While copy_from() is asking for a row.
inline const CopyFromRoutine* routine_of(CopyFromState state) { return state->routine; }

}  // namespace colonnade::pg

#else

struct CopyFromRoutine {
  bool (*CopyFromOneRow)(CopyFromState state, ExprContext* context, Datum* values, bool* nulls);
};

namespace colonnade::pg {

uint64 copy_from(CopyFromState state, const CopyFromRoutine& routine);
const CopyFromRoutine* routine_of(CopyFromState state);

}  // namespace colonnade::pg

#endif
