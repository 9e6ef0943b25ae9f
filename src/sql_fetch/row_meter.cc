#include "sql_fetch/row_meter.h"

#include "pg/memory.h"

extern "C" {
#include "access/detoast.h"
#include "mb/pg_wchar.h"
#include "utils/builtins.h"
#include "utils/bytea.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "varatt.h"
}

namespace colonnade::sql_fetch {
namespace {

// The message's header, and what libpq and postgres_fdw keep for each row.
constexpr uint64_t kBytesPerRow = 64;
// Each value, null or not, comes after its length.
constexpr uint64_t kBytesPerValue = 4;

uint64_t decimal_length(int64 number) {
  char digits[MAXINT8LEN + 1];
  return pg_lltoa(number, digits);
}

// Reads only the header of a compressed or toasted value.
uint64_t payload_length(Datum value) { return toast_raw_datum_size(value) - VARHDRSZ; }

}  // namespace

RowMeter::RowMeter(TupleDesc columns)
    : outputs_(pg::make_zeroed<FmgrInfo>(columns->natts), columns->natts),
      scratch_(AllocSetContextCreate(CurrentMemoryContext, "colonnade row meter", ALLOCSET_DEFAULT_SIZES)),
      converts_encoding_(pg_get_client_encoding() != GetDatabaseEncoding()) {
  for (int i = 0; i < columns->natts; ++i) {
    Oid output = InvalidOid;
    bool is_varlena = false;
    getTypeOutputInfo(TupleDescAttr(columns, i)->atttypid, &output, &is_varlena);
    fmgr_info(output, &outputs_[i]);
  }
}

uint64_t RowMeter::measure(TupleTableSlot* row) const {
  slot_getallattrs(row);
  MemoryContext outer = MemoryContextSwitchTo(scratch_);
  uint64_t bytes = kBytesPerRow + kBytesPerValue * outputs_.size();
  for (size_t i = 0; i < outputs_.size(); ++i) {
    if (!row->tts_isnull[i]) bytes += text_length(outputs_[i], row->tts_values[i]);
  }
  MemoryContextSwitchTo(outer);
  MemoryContextReset(scratch_);
  return bytes;
}

uint64_t RowMeter::text_length(FmgrInfo& output, Datum value) const {
  switch (output.fn_oid) {
    case F_INT2OUT: return decimal_length(DatumGetInt16(value));
    case F_INT4OUT: return decimal_length(DatumGetInt32(value));
    case F_INT8OUT: return decimal_length(DatumGetInt64(value));
    case F_TEXTOUT:
    case F_VARCHAROUT:
    case F_BPCHAROUT:
    case F_JSON_OUT:
      if (!converts_encoding_) return payload_length(value);
      break;
    case F_BYTEAOUT:
      if (bytea_output == BYTEA_OUTPUT_HEX) return strlen("\\x") + 2 * payload_length(value);
      break;
    default: break;
  }
  const char* text = OutputFunctionCall(&output, value);
  const size_t length = strlen(text);
  return converts_encoding_ ? strlen(pg_server_to_client(text, static_cast<int>(length))) : length;
}

}  // namespace colonnade::sql_fetch
