#include "interchange/functions/file_schema.h"

#include <array>

#include "interchange/dataset/united_columns.h"
#include "interchange_loader/copy_functions.h"
#include "pg/memory.h"

extern "C" {
#include "catalog/namespace.h"
#include "funcapi.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/varlena.h"
}

namespace colonnade::interchange {
namespace {

const DataSet& data_set_at(Datum path) { return *pg::make<DataSet>(CurrentMemoryContext, TextDatumGetCString(path)); }

// With its schema, so that a temporary table of the same name cannot get the rows.
const char* new_table_name(text* name) {
  const RangeVar* table = makeRangeVarFromNameList(textToQualifiedNameList(name));
  return quote_qualified_identifier(get_namespace_name_or_temp(RangeVarGetCreationNamespace(table)), table->relname);
}

// Only a single file is taken to say that a column is required.
const char* column_definitions(const DataSet& files, Format format) {
  StringInfo sql = makeStringInfo();
  for (const UnitedColumn& column : unite_columns(files, format, OnUnreadable::kFail)) {
    appendStringInfo(sql, "%s%s %s%s", sql->len == 0 ? "" : ", ", quote_identifier(column.name), column.type->name(),
                     column.nullable || files.files().size() > 1 ? "" : " NOT NULL");
  }
  return sql->data;
}

}  // namespace

Datum file_schema(FunctionCallInfo fcinfo, Format format) {
  InitMaterializedSRF(fcinfo, 0);
  const auto* result = reinterpret_cast<ReturnSetInfo*>(fcinfo->resultinfo);
  for (const UnitedColumn& column : unite_columns(data_set_at(PG_GETARG_DATUM(0)), format, OnUnreadable::kGiveNoType)) {
    const std::array values = {CStringGetTextDatum(column.name),
                               CStringGetTextDatum(column.type ? column.type->name() : ""),
                               BoolGetDatum(column.nullable)};
    const std::array nulls = {false, !column.type, false};
    tuplestore_putvalues(result->setResult, result->setDesc, values.data(), nulls.data());
  }
  return 0;
}

Datum create_table_from(FunctionCallInfo fcinfo) {
  const DataSet& files = data_set_at(PG_GETARG_DATUM(1));
  const Format format = files.format_of_first_file();
  const char* table = new_table_name(PG_GETARG_TEXT_PP(0));
  interchange_loader::run_statement(
      psprintf("CREATE TABLE %s (%s) USING colonnade", table, column_definitions(files, format)));
  const char* path = quote_literal_cstr(TextDatumGetCString(PG_GETARG_DATUM(1)));
  return UInt64GetDatum(
      interchange_loader::run_statement(psprintf("COPY %s FROM %s (FORMAT %s)", table, path, format_option(format))));
}

}  // namespace colonnade::interchange
