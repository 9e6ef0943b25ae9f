#include "interchange/functions/file_schema.h"

#include <array>
#include <optional>

#include "copy/copy_functions.h"
#include "interchange/convert/sql_type.h"
#include "interchange/io/server_file.h"
#include "pg/boundary.h"

extern "C" {
#include "catalog/namespace.h"
#include "funcapi.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/varlena.h"
}

namespace colonnade::interchange {
namespace {

struct Description {
  Format format;
  std::vector<Field> fields;
  bool is_only_file;
};

// Ordinary C++.
Description describe_first_file(const char* pattern, std::optional<Format> expected) {
  const std::vector<FoundFile> files = find_files(pattern);
  const std::unique_ptr<Input> input = open_file(files.front());
  const Format format = expected ? *expected : detect_format(*input);
  return {.format = format, .fields = open_reader(*input, format)->fields(), .is_only_file = files.size() == 1};
}

void return_columns(FunctionCallInfo fcinfo, const std::vector<Field>& fields) {
  InitMaterializedSRF(fcinfo, 0);
  const auto* result = reinterpret_cast<ReturnSetInfo*>(fcinfo->resultinfo);
  for (size_t i = 0; i < fields.size(); ++i) {
    const std::array values = {CStringGetTextDatum(column_name(fields[i], i)),
                               CStringGetTextDatum(declared_type(fields[i]).name()), BoolGetDatum(fields[i].nullable)};
    const std::array<bool, values.size()> nulls{};
    tuplestore_putvalues(result->setResult, result->setDesc, values.data(), nulls.data());
  }
}

// With its schema, so that a temporary table of the same name cannot get the rows.
const char* new_table_name(text* name) {
  const RangeVar* table = makeRangeVarFromNameList(textToQualifiedNameList(name));
  return quote_qualified_identifier(get_namespace_name_or_temp(RangeVarGetCreationNamespace(table)), table->relname);
}

const char* column_definitions(const Description& file) {
  StringInfo sql = makeStringInfo();
  for (size_t i = 0; i < file.fields.size(); ++i) {
    const Field& field = file.fields[i];
    appendStringInfo(sql, "%s%s %s%s", i == 0 ? "" : ", ", quote_identifier(column_name(field, i)),
                     declared_type(field).name(), field.nullable || !file.is_only_file ? "" : " NOT NULL");
  }
  return sql->data;
}

uint64_t create_and_load(text* name, const char* path, const Description& file) {
  const char* table = new_table_name(name);
  copy::run_statement(psprintf("CREATE TABLE %s (%s) USING colonnade", table, column_definitions(file)));
  return copy::run_statement(
      psprintf("COPY %s FROM %s (FORMAT %s)", table, quote_literal_cstr(path), format_option(file.format)));
}

}  // namespace

Datum file_schema(FunctionCallInfo fcinfo, Format format) {
  const Description file = describe_first_file(TextDatumGetCString(PG_GETARG_DATUM(0)), format);
  pg_call([&] { return_columns(fcinfo, file.fields); });
  return 0;
}

Datum create_table_from(FunctionCallInfo fcinfo) {
  const char* path = TextDatumGetCString(PG_GETARG_DATUM(1));
  const Description file = describe_first_file(path, std::nullopt);
  return pg_call([&] { return UInt64GetDatum(create_and_load(PG_GETARG_TEXT_PP(0), path, file)); });
}

}  // namespace colonnade::interchange
