// Makes foreign tables with the columns that their files have. Ordinary C++.
#include "interchange/wrapper/table_creation.h"

#include <set>

#include "interchange/convert/column_names.h"
#include "interchange/dataset/united_columns.h"
#include "interchange/scan/file_list.h"
#include "interchange_loader/copy_functions.h"
#include "interchange_loader/interchange_library.h"
#include "pg/boundary.h"

extern "C" {
#include "commands/defrem.h"
#include "foreign/fdwapi.h"
#include "foreign/foreign.h"
#include "utils/builtins.h"
}

namespace colonnade::interchange {
namespace {

// The next three are server-style.
void add_column(StringInfo sql, const char* name, SqlType type) {
  appendStringInfo(sql, "%s%s %s", sql->len == 0 ? "" : ", ", quote_identifier(name), type.name());
}

const char* iceberg_columns(std::span<const Field> fields) {
  StringInfo sql = makeStringInfo();
  const std::span<const char*> names = table_column_names(column_names(fields));
  for (size_t i = 0; i < fields.size(); ++i) {
    if (fields[i].problem != nullptr) throw Error(*fields[i].problem);
    add_column(sql, names[i], natural_type(fields[i]));
    appendStringInfo(sql, " OPTIONS (field_id '%d')", fields[i].id);
  }
  return sql->data;
}

// None is NOT NULL, which the planner would trust also for the files that come later.
const char* file_columns(const DataSet& files, Format format) {
  StringInfo sql = makeStringInfo();
  for (const UnitedColumn& column : unite_columns(files, format, OnUnreadable::kFail))
    add_column(sql, column.name, column.type.value_or(SqlType{}));
  return sql->data;
}

// `name` is quoted.
char* creating_statement(const char* name, const Location& location, const char* snapshot) {
  const auto access = std::make_shared<FileAccess>(location);
  const char* columns = nullptr;
  Format format = Format::kParquet;
  if (const auto metadata = find_iceberg_metadata(access->to_read(location.path), location.path)) {
    const FileList table = interchange_loader::loaded_interchange().read_iceberg(
        {*access, *metadata, snapshot != nullptr ? snapshot : ""});
    columns = pg_call([&] { return iceberg_columns(table.columns); });
  } else {
    if (snapshot != nullptr) throw_no_snapshots(location.path);
    const DataSet files(access);
    format = files.format_of_first_file();
    columns = pg_call([&] { return file_columns(files, format); });
  }
  return pg_call([&] {
    return psprintf("CREATE FOREIGN TABLE %s (%s) SERVER %s OPTIONS (path %s, format '%s'%s%s)", name, columns,
                    quote_identifier(GetForeignServer(location.server)->servername),
                    quote_literal_cstr(location.path.c_str()), format_option(format),
                    snapshot != nullptr ? ", snapshot " : "", snapshot != nullptr ? quote_literal_cstr(snapshot) : "");
  });
}

Datum create_foreign_table_from(FunctionCallInfo fcinfo) {
  using interchange_loader::text_or_null;
  if (PG_ARGISNULL(0) || PG_ARGISNULL(1))
    throw Error{ERRCODE_NULL_VALUE_NOT_ALLOWED, "the name and the path must not be NULL"};
  const auto argument = [fcinfo](int place) { return pg_call([=] { return text_or_null(fcinfo, place); }); };
  const char* server = PG_ARGISNULL(2) ? kLocalServerName : argument(2);
  const Location location{argument(1), pg_call([server] { return find_server(server); })};
  const char* name = pg_call([fcinfo] { return interchange_loader::new_table_name(PG_GETARG_TEXT_PP(0)); });
  const char* sql = creating_statement(name, location, argument(3));
  pg_call([sql] { interchange_loader::run_statement(sql); });
  PG_RETURN_VOID();
}

// The folder is the schema's name, or else an option, since a name has at most 63 bytes.
const char* folder_of(const ImportForeignSchemaStmt& statement) {
  const char* folder = statement.remote_schema;
  foreach_node(DefElem, option, statement.options) {
    if (strcmp(option->defname, "path") != 0)
      ereport(ERROR, errcode(ERRCODE_FDW_INVALID_OPTION_NAME), errmsg("invalid option \"%s\"", option->defname),
              errhint("The only option here is path."));
    folder = defGetString(option);
  }
  return folder;
}

}  // namespace

List* import_schema(ImportForeignSchemaStmt* statement, Oid server) {
  std::string folder = pg_call([statement] { return folder_of(*statement); });
  if (!folder.ends_with('/')) folder += '/';
  FileAccess access({folder, server});
  FileSystem& system = access.to_read(folder);
  if (!system.status_of(folder)) throw_missing(folder);
  const std::vector<std::string> found = system.names_in(folder);
  List* statements = NIL;
  for (const std::string& entry : std::set(found.begin(), found.end())) {
    const std::optional<PathStatus> status = is_hidden(entry) ? std::nullopt : system.status_of(folder + entry);
    const bool is_folder = status && status->type == PathStatus::Type::kFolder;
    const size_t dot = is_folder ? entry.size() : std::min(entry.rfind('.'), entry.size());
    if (!status ||
        (!is_folder && !std::set<std::string>{".parquet", ".arrow", ".arrows", ".feather"}.contains(entry.substr(dot))))
      continue;
    const Field stem{.name = entry.substr(0, dot)};
    const char* name = pg_call([&] { return column_names({&stem, 1})[0]; });
    if (!pg_call([&] { return IsImportableForeignTable(name, statement); })) continue;
    char* sql =
        creating_statement(pg_call([name] { return quote_identifier(name); }), {folder + entry, server}, nullptr);
    statements = pg_call([&] { return lappend(statements, sql); });
  }
  return statements;
}

}  // namespace colonnade::interchange

COLONNADE_SQL_FUNCTION(colonnade_create_foreign_table_from, colonnade::interchange::create_foreign_table_from)
