// PostgreSQL 17 knows only its own formats. So it is given binary rows of no fields, one at a time, and finds each
// column's value where it expects the default.
#include "pg/version/copy_routine.h"

#include "pg/memory.h"

extern "C" {
#include "commands/progress.h"
#include "utils/backend_status.h"
}

namespace colonnade::pg {
namespace {

struct Feed {
  CopyFromState state;
  const CopyFromRoutine* routine;
  Datum* values;
  bool* nulls;
};

struct ColumnValue : ExprState {
  const Feed* feed;
  int index;
};

// The innermost, since a trigger may run a COPY too.
const Feed* current_feed = nullptr;

int read_empty_row(void* buffer, int /*least*/, int /*most*/) {
  const Feed& feed = *current_feed;
  --feed.state->cur_lineno;  // Both the server and the routine count the row.
  const bool found = feed.routine->CopyFromOneRow(feed.state, nullptr, feed.values, feed.nulls);
  const int size = found ? sizeof(int16) : 0;  // A row starts with the number of its fields.
  memset(buffer, 0, size);
  // The server adds these bytes and reports the sum, which must stay what the routine has reported.
  feed.state->bytes_processed = MyBEEntry->st_progress_param[PROGRESS_COPY_BYTES_PROCESSED] - size;
  return size;
}

Datum evaluate(ExprState* expression, ExprContext* /*context*/, bool* is_null) {
  const auto& column = *static_cast<ColumnValue*>(expression);
  *is_null = column.feed->nulls[column.index];
  return column.feed->values[column.index];
}

void read_from(const Feed& feed, int columns) {
  CopyFromState state = feed.state;
  state->opts.binary = true;
  state->data_source_cb = read_empty_row;
  state->attnumlist = NIL;
  state->num_defaults = AttrNumber(columns);
  for (int index = 0; index < columns; ++index) {
    state->defmap[index] = index;
    state->defexprs[index] = make<ColumnValue>(state->copycontext, ColumnValue{{.evalfunc = evaluate}, &feed, index});
  }
}

}  // namespace

uint64 copy_from(CopyFromState state, const CopyFromRoutine& routine) {
  const int columns = RelationGetNumberOfAttributes(state->rel);
  const Feed feed{state, &routine, make_zeroed<Datum>(columns), make_zeroed<bool>(columns)};
  read_from(feed, columns);

  const Feed* outer = std::exchange(current_feed, &feed);
  uint64 rows = 0;
  PG_TRY();
  rows = CopyFrom(state);
  PG_FINALLY();
  current_feed = outer;
  PG_END_TRY();
  return rows;
}

const CopyFromRoutine* routine_of(CopyFromState /*state*/) { return current_feed->routine; }

}  // namespace colonnade::pg
