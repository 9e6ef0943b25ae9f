// Rows on their way to or from a node: column by column, and compressed.
//
// A pack is one zstd frame. It holds the sender's encoding and the numbers of rows and columns, and then for each
// column its size and its values. A value is its length, or -1 for NULL, and its bytes. All numbers have 32 bits.
#include <zstd.h>

#include "pg/boundary.h"
#include "pg/memory.h"
#include "sql_fetch/receiver.h"

extern "C" {
#include "access/htup_details.h"
#include "catalog/pg_type_d.h"
#include "executor/spi.h"
#include "funcapi.h"
#include "libpq/pqformat.h"
#include "mb/pg_wchar.h"
#include "tcop/pquery.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
}

namespace colonnade::nodes {
namespace {

constexpr int kCompressionLevel = 1;

// Others travel as text, since their binary form may hold OIDs, or differ between versions of an extension.
bool travels_in_binary(Oid type) {
  constexpr Oid kTypes[] = {BOOLOID, INT2OID, INT4OID,      INT8OID,        FLOAT4OID,   FLOAT8OID, NUMERICOID,
                            DATEOID, TIMEOID, TIMESTAMPOID, TIMESTAMPTZOID, INTERVALOID, UUIDOID,   BYTEAOID};
  return std::ranges::count(kTypes, type) > 0;
}

void check(bool is_sound) {
  if (!is_sound)
    ereport(ERROR, errcode(ERRCODE_INVALID_BINARY_REPRESENTATION), errmsg("these are not packed rows of this table"));
}

struct Column {
  StringInfoData bytes;
  FmgrInfo function;
  Oid parameter;
  bool is_binary;

  void write(Datum value) {
    if (is_binary) {
      const bytea* form = SendFunctionCall(&function, value);
      write(VARDATA(form), int(VARSIZE(form) - VARHDRSZ));
    } else {
      const char* form = OutputFunctionCall(&function, value);
      write(form, int(strlen(form)));
    }
  }
  void write(const char* form, int length) {
    pq_sendint32(&bytes, length);
    appendBinaryStringInfo(&bytes, form, length);
  }

  NullableDatum read(int encoding, int32 modifier) {
    const int length = int(pq_getmsgint(&bytes, 4));
    if (length == -1) return {.value = 0, .isnull = true};
    StringInfoData form;
    const char* start = pq_getmsgbytes(&bytes, length);
    initStringInfo(&form);
    appendBinaryStringInfo(&form, start, length);
    if (!is_binary)
      return {InputFunctionCall(&function, pg_any_to_server(form.data, length, encoding), parameter, modifier), false};
    const Datum value = ReceiveFunctionCall(&function, &form, parameter, modifier);
    check(form.cursor == form.len);
    return {value, false};
  }
};

std::span<Column> columns_for(TupleDesc descriptor, bool are_written) {
  const std::span columns(palloc0_array(Column, descriptor->natts), descriptor->natts);
  for (int i = 0; i < descriptor->natts; ++i) {
    const Oid type = TupleDescAttr(descriptor, i)->atttypid;
    Column& column = columns[i];
    column.is_binary = travels_in_binary(type);
    Oid function = InvalidOid;
    bool is_varying = false;
    are_written ? (column.is_binary ? getTypeBinaryOutputInfo : getTypeOutputInfo)(type, &function, &is_varying)
                : (column.is_binary ? getTypeBinaryInputInfo : getTypeInputInfo)(type, &function, &column.parameter);
    fmgr_info(function, &column.function);
    initStringInfo(&column.bytes);
  }
  return columns;
}

bytea* compressed(const StringInfoData& pack) {
  const size_t room = ZSTD_compressBound(pack.len);
  auto* frame = static_cast<bytea*>(palloc(VARHDRSZ + room));
  const size_t size = ZSTD_compress(VARDATA(frame), room, pack.data, pack.len, kCompressionLevel);
  if (ZSTD_isError(size) != 0)
    ereport(ERROR, errcode(ERRCODE_OUT_OF_MEMORY), errmsg("could not compress rows: %s", ZSTD_getErrorName(size)));
  SET_VARSIZE(frame, VARHDRSZ + size);
  return frame;
}

StringInfoData decompressed(const bytea* frame) {
  const size_t size = ZSTD_getFrameContentSize(VARDATA(frame), VARSIZE(frame) - VARHDRSZ);
  check(AllocSizeIsValid(size));
  StringInfoData pack{.data = static_cast<char*>(palloc(size)), .len = int(size)};
  check(ZSTD_decompress(pack.data, size, VARDATA(frame), VARSIZE(frame) - VARHDRSZ) == size);
  return pack;
}

// The cursor's next rows, until they fill so many bytes. NULL at its end.
Datum pack_rows(PG_FUNCTION_ARGS) {
  Portal cursor = GetPortalByName(text_to_cstring(PG_GETARG_TEXT_PP(0)));
  if (cursor == nullptr || cursor->tupDesc == nullptr || cursor->strategy != PORTAL_ONE_SELECT)
    ereport(ERROR, errcode(ERRCODE_UNDEFINED_CURSOR), errmsg("there is no such cursor"));
  const std::span<Column> columns = columns_for(cursor->tupDesc, true);
  MemoryContext for_row = AllocSetContextCreate(CurrentMemoryContext, "colonnade packed row", ALLOCSET_DEFAULT_SIZES);
  int rows = 0;
  int64 bytes = 0;
  sql_fetch::Receiver into_columns([&](TupleTableSlot* row) {
    slot_getallattrs(row);
    MemoryContext outer = MemoryContextSwitchTo(for_row);
    bytes = ++rows;
    for (size_t i = 0; i < columns.size(); ++i) {
      row->tts_isnull[i] ? pq_sendint32(&columns[i].bytes, -1) : columns[i].write(row->tts_values[i]);
      bytes += columns[i].bytes.len;
    }
    MemoryContextSwitchTo(outer);
    MemoryContextReset(for_row);
    return true;
  });
  // Any one row may be huge.
  while (bytes <= std::max(PG_GETARG_INT32(1), 0) && PortalRunFetch(cursor, FETCH_FORWARD, 1, &into_columns) > 0)
    CHECK_FOR_INTERRUPTS();
  if (rows == 0) PG_RETURN_NULL();

  StringInfoData pack;
  initStringInfo(&pack);
  for (const int number : {GetDatabaseEncoding(), rows, int(columns.size())}) pq_sendint32(&pack, number);
  for (const Column& column : columns) {
    pq_sendint32(&pack, column.bytes.len);
    appendBinaryStringInfo(&pack, column.bytes.data, column.bytes.len);
  }
  return PointerGetDatum(compressed(pack));
}

// The caller lists the columns.
Datum unpack_rows(PG_FUNCTION_ARGS) {
  InitMaterializedSRF(fcinfo, MAT_SRF_USE_EXPECTED_DESC);
  const auto* result = castNode(ReturnSetInfo, fcinfo->resultinfo);
  const std::span<Column> columns = columns_for(result->setDesc, false);
  StringInfoData pack = decompressed(PG_GETARG_BYTEA_P(0));
  const int encoding = int(pq_getmsgint(&pack, 4));
  const int rows = int(pq_getmsgint(&pack, 4));
  check(PG_VALID_BE_ENCODING(encoding) && pq_getmsgint(&pack, 4) == columns.size());
  for (Column& column : columns) {
    column.bytes.len = int(pq_getmsgint(&pack, 4));
    column.bytes.data = const_cast<char*>(pq_getmsgbytes(&pack, column.bytes.len));
  }

  auto* values = palloc_array(Datum, columns.size());
  auto* nulls = palloc_array(bool, columns.size());
  MemoryContext for_row = AllocSetContextCreate(CurrentMemoryContext, "colonnade unpacked row", ALLOCSET_DEFAULT_SIZES);
  MemoryContext outer = MemoryContextSwitchTo(for_row);
  for (int row = 0; row < rows; ++row) {
    CHECK_FOR_INTERRUPTS();
    for (int i = 0; i < result->setDesc->natts; ++i) {
      const NullableDatum value = columns[i].read(encoding, TupleDescAttr(result->setDesc, i)->atttypmod);
      values[i] = value.value;
      nulls[i] = value.isnull;
    }
    tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
    MemoryContextReset(for_row);
  }
  MemoryContextSwitchTo(outer);
  return 0;
}

}  // namespace
}  // namespace colonnade::nodes

COLONNADE_SQL_FUNCTION(colonnade_pack_rows, colonnade::nodes::pack_rows)
COLONNADE_SQL_FUNCTION(colonnade_unpack_rows, colonnade::nodes::unpack_rows)
