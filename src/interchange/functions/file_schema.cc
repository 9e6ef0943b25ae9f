#include "interchange/functions/file_schema.h"

#include <array>

#include "interchange/convert/column_names.h"
#include "interchange/dataset/united_columns.h"
#include "interchange_loader/copy_functions.h"
#include "pg/boundary.h"

extern "C" {
#include "funcapi.h"
#include "utils/builtins.h"
}

namespace colonnade::interchange {
namespace {

using interchange_loader::text_or_null;

const DataSet& data_set_at(FunctionCallInfo fcinfo, int path) {
  return open_data_set(text_or_null(fcinfo, path), find_server(text_or_null(fcinfo, path + 1)));
}

void add_column(StringInfo sql, const char* name, SqlType type, bool nullable) {
  appendStringInfo(sql, "%s%s %s%s", sql->len == 0 ? "" : ", ", quote_identifier(name), type.name(),
                   nullable ? "" : " NOT NULL");
}

// Only a single file is taken to say that a column is required.
const char* column_definitions(const DataSet& files, Format format) {
  StringInfo sql = makeStringInfo();
  for (const UnitedColumn& column : unite_columns(files, format, OnUnreadable::kFail))
    add_column(sql, column.name, column.type.value_or(SqlType{}), column.nullable || files.files().size() > 1);
  return sql->data;
}

void create_table(const char* table, const char* columns) {
  interchange_loader::run_statement(psprintf("CREATE TABLE %s (%s) USING colonnade", table, columns));
}

}  // namespace

Datum file_schema(FunctionCallInfo fcinfo, Format format) {
  InitMaterializedSRF(fcinfo, 0);
  const auto* result = reinterpret_cast<ReturnSetInfo*>(fcinfo->resultinfo);
  if (PG_ARGISNULL(0)) return 0;
  for (const UnitedColumn& column : unite_columns(data_set_at(fcinfo, 0), format, OnUnreadable::kGiveNoType)) {
    const std::array values = {CStringGetTextDatum(column.name),
                               CStringGetTextDatum(column.type ? column.type->name() : ""),
                               BoolGetDatum(column.nullable)};
    const std::array nulls = {false, !column.type, false};
    tuplestore_putvalues(result->setResult, result->setDesc, values.data(), nulls.data());
  }
  return 0;
}

void create_table_for(const char* table, const DataSet& files, Format format) {
  create_table(table, column_definitions(files, format));
}

void create_table_for(const char* table, std::span<const Field> fields) {
  StringInfo sql = makeStringInfo();
  const std::span<const char*> names = table_column_names(column_names(fields));
  for (size_t i = 0; i < fields.size(); ++i) {
    if (fields[i].problem != nullptr) throw Error(*fields[i].problem);
    add_column(sql, names[i], declared_type(fields[i]), fields[i].nullable);
  }
  create_table(table, sql->data);
}

Datum create_table_from(FunctionCallInfo fcinfo) {
  if (interchange_loader::has_null_argument(fcinfo, 2)) PG_RETURN_NULL();
  const DataSet& files = data_set_at(fcinfo, 1);
  const Format format = files.format_of_first_file();
  const char* table = interchange_loader::new_table_name(PG_GETARG_TEXT_PP(0));
  create_table_for(table, files, format);
  return UInt64GetDatum(interchange_loader::run_statement(
      psprintf("COPY %s FROM %s (FORMAT %s%s)", table, quote_literal_cstr(text_or_null(fcinfo, 1)),
               format_option(format), interchange_loader::server_option(text_or_null(fcinfo, 2)))));
}

}  // namespace colonnade::interchange
