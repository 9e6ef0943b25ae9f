#include "interchange_loader/copy_functions.h"

#include <algorithm>
#include <functional>

#include "interchange_loader/format.h"
#include "pg/boundary.h"

extern "C" {
#include "catalog/namespace.h"
#include "catalog/pg_type.h"
#include "executor/spi.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/varlena.h"
}

namespace colonnade::interchange_loader {
namespace {

const char* table_name(FunctionCallInfo fcinfo) {
  const Oid table = PG_GETARG_OID(0);
  const char* name = get_rel_name(table);
  if (name == nullptr) {
    ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE), errmsg("relation with OID %u does not exist", table));
  }
  return quote_qualified_identifier(get_namespace_name_or_temp(get_rel_namespace(table)), name);
}

const char* literal(FunctionCallInfo fcinfo, int argument) {
  return quote_literal_cstr(TextDatumGetCString(PG_GETARG_DATUM(argument)));
}

const char* column_list(ArrayType* columns) {
  Datum* names = nullptr;
  int count = 0;
  deconstruct_array_builtin(columns, TEXTOID, &names, nullptr, &count);
  StringInfo list = makeStringInfo();
  for (int i = 0; i < count; ++i) {
    appendStringInfo(list, "%s%s", i == 0 ? " (" : ", ", quote_identifier(TextDatumGetCString(names[i])));
  }
  if (count > 0) appendStringInfoChar(list, ')');
  return list->data;
}

// The server follows the `arguments` that must not be NULL.
Datum run_copy(FunctionCallInfo fcinfo, int arguments, const char* (*statement)(FunctionCallInfo)) {
  if (has_null_argument(fcinfo, arguments)) PG_RETURN_NULL();
  return UInt64GetDatum(
      run_statement(psprintf("%s%s)", statement(fcinfo), server_option(text_or_null(fcinfo, arguments)))));
}

template <Format kFormat>
Datum import_file(FunctionCallInfo call) {
  return run_copy(call, 4, [](FunctionCallInfo fcinfo) -> const char* {
    return psprintf("COPY %s%s FROM %s (FORMAT %s, MATCH_BY %s", table_name(fcinfo),
                    column_list(PG_GETARG_ARRAYTYPE_P(2)), literal(fcinfo, 1), format_option(kFormat),
                    literal(fcinfo, 3));
  });
}

Datum export_parquet(FunctionCallInfo call) {
  return run_copy(call, 3, [](FunctionCallInfo fcinfo) -> const char* {
    return psprintf("COPY %s TO %s (FORMAT parquet, COMPRESSION %s", table_name(fcinfo), literal(fcinfo, 1),
                    literal(fcinfo, 2));
  });
}

Datum export_arrow(FunctionCallInfo call) {
  return run_copy(call, 4, [](FunctionCallInfo fcinfo) -> const char* {
    return psprintf("COPY %s TO %s (FORMAT arrow, COMPRESSION %s, IPC_FORMAT %s", table_name(fcinfo),
                    literal(fcinfo, 1), literal(fcinfo, 2), literal(fcinfo, 3));
  });
}

}  // namespace

const char* text_or_null(FunctionCallInfo fcinfo, int argument) {
  return argument >= PG_NARGS() || PG_ARGISNULL(argument) ? nullptr : TextDatumGetCString(PG_GETARG_DATUM(argument));
}

bool has_null_argument(FunctionCallInfo fcinfo, int count) {
  return std::any_of(fcinfo->args, fcinfo->args + count, std::mem_fn(&NullableDatum::isnull));
}

const char* server_option(const char* server) {
  return server == nullptr ? "" : psprintf(", SERVER %s", quote_literal_cstr(server));
}

const char* new_table_name(const RangeVar* table) {
  return quote_qualified_identifier(get_namespace_name_or_temp(RangeVarGetCreationNamespace(table)), table->relname);
}

const char* new_table_name(text* name) {
  return new_table_name(makeRangeVarFromNameList(textToQualifiedNameList(name)));
}

uint64_t run_statement(const char* sql) {
  SPI_connect();
  const int result = SPI_execute(sql, false, 0);
  if (result != SPI_OK_UTILITY) elog(ERROR, "could not run \"%s\": %s", sql, SPI_result_code_string(result));
  const uint64_t rows = SPI_processed;
  SPI_finish();
  return rows;
}

}  // namespace colonnade::interchange_loader

COLONNADE_SQL_FUNCTION(colonnade_import_parquet,
                       colonnade::interchange_loader::import_file<colonnade::interchange_loader::Format::kParquet>)
COLONNADE_SQL_FUNCTION(colonnade_import_arrow,
                       colonnade::interchange_loader::import_file<colonnade::interchange_loader::Format::kArrow>)
COLONNADE_SQL_FUNCTION(colonnade_export_parquet, colonnade::interchange_loader::export_parquet)
COLONNADE_SQL_FUNCTION(colonnade_export_arrow, colonnade::interchange_loader::export_arrow)
