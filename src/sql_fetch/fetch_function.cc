// colonnade.fetch(cursor, max_bytes). Server-style.
#include <algorithm>

#include "sql_fetch/receiver.h"
#include "sql_fetch/row_meter.h"

extern "C" {
#include "funcapi.h"
#include "tcop/pquery.h"
#include "utils/builtins.h"
}

namespace colonnade::sql_fetch {
namespace {

Portal find_cursor(const char* name) {
  Portal cursor = GetPortalByName(name);
  if (cursor == nullptr)
    ereport(ERROR, errcode(ERRCODE_UNDEFINED_CURSOR), errmsg("cursor \"%s\" does not exist", name));
  if (cursor->tupDesc == nullptr) {
    ereport(ERROR, errcode(ERRCODE_INVALID_CURSOR_STATE), errmsg("cursor \"%s\" does not return rows", name));
  }
  return cursor;
}

[[noreturn]] void refuse_column_list(Portal cursor, const char* detail) {
  ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
          errmsg("the column list does not match cursor \"%s\"", cursor->name), errdetail_internal("%s", detail));
}

void check_column_list(TupleDesc list, Portal cursor) {
  if (list->natts != cursor->tupDesc->natts) {
    refuse_column_list(
        cursor, psprintf("The list has %d columns, but the cursor has %d.", list->natts, cursor->tupDesc->natts));
  }
  for (int i = 0; i < list->natts; ++i) {
    const auto* listed = TupleDescAttr(list, i);
    const auto* actual = TupleDescAttr(cursor->tupDesc, i);
    if (listed->atttypid != actual->atttypid || (listed->atttypmod >= 0 && listed->atttypmod != actual->atttypmod)) {
      refuse_column_list(cursor, psprintf("Column %d is listed as %s, but has type %s.", i + 1,
                                          format_type_with_typemod(listed->atttypid, listed->atttypmod),
                                          format_type_with_typemod(actual->atttypid, actual->atttypmod)));
    }
  }
}

Datum fetch(FunctionCallInfo fcinfo) {
  Portal cursor = find_cursor(text_to_cstring(PG_GETARG_TEXT_PP(0)));
  const int64 max_bytes = PG_GETARG_INT64(1);
  if (max_bytes <= 0) ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg("max_bytes must be positive"));
  InitMaterializedSRF(fcinfo, MAT_SRF_USE_EXPECTED_DESC);
  const auto* result = castNode(ReturnSetInfo, fcinfo->resultinfo);
  check_column_list(result->setDesc, cursor);

  const RowMeter meter(cursor->tupDesc);
  uint64_t bytes = 0;
  uint64_t widest = 0;
  Receiver receiver([&](TupleTableSlot* row) {
    const uint64_t size = meter.measure(row);
    bytes += size;
    widest = std::max(widest, size);
    tuplestore_puttupleslot(result->setResult, row);
    return true;
  });
  // No row is read ahead, since WHERE CURRENT OF must find the cursor on the last row returned. So the next one is
  // guessed to be as wide as the widest so far.
  while (bytes + widest <= static_cast<uint64_t>(max_bytes)) {
    if (PortalRunFetch(cursor, FETCH_FORWARD, 1, &receiver) == 0) break;
  }
  PG_RETURN_VOID();
}

}  // namespace
}  // namespace colonnade::sql_fetch

COLONNADE_SQL_FUNCTION(colonnade_fetch, colonnade::sql_fetch::fetch)
