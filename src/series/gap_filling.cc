// locf() and interpolate() for PostgreSQL's own WindowAgg. exec/window/gap_filling.cc has the form for vectors.
// Server-style.
#include <optional>

#include "pg/boundary.h"
#include "series/interpolation.h"

extern "C" {
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "windowapi.h"
}

namespace colonnade::series {
namespace {

template <class T>
T& partition_state(WindowObject window) {
  return *static_cast<T*>(WinGetPartitionLocalMemory(window, sizeof(T)));
}

Datum carry_forward(FunctionCallInfo fcinfo) {
  struct Last {
    Datum value;
    int16 length;  // 0 until there is one.
    bool by_value;
  };
  WindowObject window = PG_WINDOW_OBJECT();
  Last& last = partition_state<Last>(window);
  WinSetMarkPosition(window, WinGetCurrentPosition(window));
  bool is_null = false;
  const Datum value = WinGetFuncArgCurrent(window, 0, &is_null);
  if (is_null && last.length == 0) PG_RETURN_NULL();
  if (is_null) return datumCopy(last.value, last.by_value, last.length);
  if (last.length == 0) get_typlenbyval(get_fn_expr_argtype(fcinfo->flinfo, 0), &last.length, &last.by_value);
  if (!last.by_value && last.value != 0) pfree(DatumGetPointer(last.value));
  MemoryContext caller = MemoryContextSwitchTo(GetMemoryChunkContext(&last));
  last.value = datumCopy(value, last.by_value, last.length);
  MemoryContextSwitchTo(caller);
  return value;
}

struct Row {
  std::optional<int64_t> time;
  std::optional<double> value;
  bool is_outside = false;
};

Row row_at(FunctionCallInfo fcinfo, int64 position) {
  WindowObject window = PG_WINDOW_OBJECT();
  const auto distance = int(position - WinGetCurrentPosition(window));
  Row row{.time = position};
  bool is_null = false;
  const auto argument = [&](int place) {
    return WinGetFuncArgInPartition(window, place, distance, WINDOW_SEEK_CURRENT, false, &is_null, &row.is_outside);
  };
  if (const Datum value = argument(0); !is_null) row.value = DatumGetFloat8(value);
  if (PG_NARGS() > 1) row.time = DatumGetInt64(argument(1));
  if (PG_NARGS() > 1 && is_null) row.time.reset();
  return row;
}

Datum interpolate(FunctionCallInfo fcinfo) {
  struct Gap {
    bool has_before;
    bool has_after;
    Point before;
    Point after;
    int64 end;  // The position of `after`, or INT64_MAX if there is none.
  };
  WindowObject window = PG_WINDOW_OBJECT();
  Gap& gap = partition_state<Gap>(window);
  const int64 position = WinGetCurrentPosition(window);
  WinSetMarkPosition(window, position);
  const Row row = row_at(fcinfo, position);
  if (row.value && row.time) gap = {.has_before = true, .before = {*row.time, *row.value}};
  if (row.value) PG_RETURN_FLOAT8(*row.value);
  if (!row.time || !gap.has_before) PG_RETURN_NULL();
  for (Row next; gap.end <= position || !(gap.has_after || gap.end == INT64_MAX);) {
    CHECK_FOR_INTERRUPTS();
    next = row_at(fcinfo, gap.end = std::max(gap.end, position) + 1);
    gap.has_after = next.value && next.time;
    if (next.value && next.time) gap.after = {*next.time, *next.value};
    if (next.is_outside) gap.end = INT64_MAX;
  }
  if (!gap.has_after) PG_RETURN_NULL();
  PG_RETURN_FLOAT8(interpolated(gap.before, gap.after, *row.time));
}

}  // namespace
}  // namespace colonnade::series

COLONNADE_SQL_FUNCTION(colonnade_locf, colonnade::series::carry_forward)
COLONNADE_SQL_FUNCTION(colonnade_interpolate, colonnade::series::interpolate)
