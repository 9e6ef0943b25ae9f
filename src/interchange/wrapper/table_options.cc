#include "interchange/wrapper/table_options.h"

#include <algorithm>
#include <array>
#include <unordered_map>

#include "pg/boundary.h"
#include "pg/options/stored.h"

extern "C" {
#include "access/reloptions.h"
#include "catalog/pg_attribute_d.h"
#include "catalog/pg_foreign_server_d.h"
#include "catalog/pg_foreign_table_d.h"
#include "catalog/pg_user_mapping_d.h"
#include "commands/defrem.h"
#include "foreign/foreign.h"
#include "parser/scansup.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
}

namespace colonnade::interchange {
namespace {

struct KnownOption {
  Oid catalog;
  const char* name;
};

constexpr std::array<KnownOption, 12> kOptions{{{ForeignServerRelationId, "endpoint"},
                                                {ForeignServerRelationId, "region"},
                                                {ForeignServerRelationId, "machine_credentials"},
                                                {UserMappingRelationId, "access_key_id"},
                                                {UserMappingRelationId, "secret_access_key"},
                                                {UserMappingRelationId, "session_token"},
                                                {ForeignTableRelationId, "path"},
                                                {ForeignTableRelationId, "format"},
                                                {ForeignTableRelationId, "snapshot"},
                                                {AttributeRelationId, "column_name"},
                                                {AttributeRelationId, "field_id"},
                                                {AttributeRelationId, "file_name"}}};

// No message here shows a value, which may be a secret.
[[noreturn]] void refuse_value(const DefElem* option, const char* what) {
  ereport(ERROR, errcode(ERRCODE_FDW_INVALID_ATTRIBUTE_VALUE),
          errmsg("option \"%s\" must be %s", option->defname, what));
}

void check_name(const DefElem* option, Oid catalog) {
  StringInfo choices = makeStringInfo();
  for (const KnownOption& known : kOptions) {
    if (known.catalog != catalog) continue;
    if (strcmp(known.name, option->defname) == 0) return;
    appendStringInfo(choices, "%s%s", choices->len > 0 ? ", " : "", known.name);
  }
  ereport(ERROR, errcode(ERRCODE_FDW_INVALID_OPTION_NAME), errmsg("invalid option \"%s\"", option->defname),
          choices->len > 0 ? errhint("The options here are: %s.", choices->data) : 0);
}

bool is_made_of(std::string_view text, std::string_view others) {
  return !text.empty() && std::ranges::all_of(text, [=](char letter) {
    return (!IS_HIGHBIT_SET(letter) && isalnum(letter) != 0) || others.find(letter) != std::string_view::npos;
  });
}

bool is_endpoint(std::string_view text) {
  text.remove_prefix(text.starts_with("https://") ? 8 : text.starts_with("http://") ? 7 : 0);
  return is_made_of(text, ".-_:[]/") && text.find("//") == std::string_view::npos;
}

// A region becomes part of a host's name, and the keys go into headers.
void check_value(DefElem* option, Oid catalog) {
  const std::string_view name = option->defname;
  const std::string_view value = defGetString(option);
  if ((name == "endpoint" || (name == "machine_credentials" && defGetBoolean(option))) && !superuser()) {
    ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
            errmsg("only a superuser can give a server the option \"%s\", or alter one that has it", option->defname));
  }
  if (name == "endpoint" && !is_endpoint(value)) refuse_value(option, "a host, or a URL such as http://host:9000");
  if (name == "region" && !is_made_of(value, "-_")) refuse_value(option, "made of letters, digits and hyphens");
  if (catalog == UserMappingRelationId &&
      std::ranges::any_of(value, [](unsigned char letter) { return letter < ' ' || letter > '~'; }))
    refuse_value(option, "printable ASCII");
  if (name == "format" && value != "parquet" && value != "arrow") refuse_value(option, "parquet or arrow");
  if (name == "field_id" && pg_strtoint32(defGetString(option)) <= 0) refuse_value(option, "a positive number");
  if (name == "file_name") defGetBoolean(option);
  if (name == "path" && !is_remote(value)) check_may_read_local_files(GetUserId());
}

Datum validate(FunctionCallInfo fcinfo) {
  List* options = untransformRelOptions(PG_GETARG_DATUM(0));
  const Oid catalog = PG_GETARG_OID(1);
  foreach_node(DefElem, option, options) {
    check_name(option, catalog);
    check_value(option, catalog);
  }
  const auto has = [options](const char* name) { return pg::find_option(options, name) != nullptr; };
  if (catalog == ForeignTableRelationId && !has("path"))
    ereport(ERROR, errcode(ERRCODE_FDW_OPTION_NAME_NOT_FOUND), errmsg("the option \"path\" is required"));
  if (has("access_key_id") != has("secret_access_key"))
    ereport(ERROR, errcode(ERRCODE_FDW_OPTION_NAME_NOT_FOUND),
            errmsg("\"access_key_id\" and \"secret_access_key\" go together"));
  PG_RETURN_VOID();
}

const char* value_of(List* options, const char* name) {
  const DefElem* option = pg::find_option(options, name);
  return option != nullptr ? strVal(option->arg) : "";
}

}  // namespace

bool is_file_table(Oid relation) {
  if (get_rel_relkind(relation) != RELKIND_FOREIGN_TABLE) return false;
  return strcmp(GetForeignDataWrapper(GetForeignServer(GetForeignTable(relation)->serverid)->fdwid)->fdwname,
                kWrapperName) == 0;
}

// A table on disk is read with its owner's right to the server's files, so that SELECT on it can be granted.
ScanTarget target_of_table(Oid table, Oid user) {
  const ForeignTable* stored = pg_call([table] { return GetForeignTable(table); });
  const Oid owner =
      pg_call([table] { return GetSysCacheOid1(RELOID, Anum_pg_class_relowner, ObjectIdGetDatum(table)); });
  const std::string path = value_of(stored->options, "path");
  const std::string_view format = value_of(stored->options, "format");
  if (!OidIsValid(user)) user = GetUserId();
  return {
      .location = {path, stored->serverid, user, is_remote(path) ? user : owner},
      .format = format.empty() ? std::nullopt : std::optional(format == "arrow" ? Format::kArrow : Format::kParquet),
      .snapshot = value_of(stored->options, "snapshot")};
}

ScanColumns columns_of_table(Relation table, std::vector<int> used) {
  ScanColumns columns{pg_call([table] { return CreateTupleDescCopy(RelationGetDescr(table)); }), std::move(used)};
  pg_call([&] {
    for (int column = 0; column < columns.descriptor->natts; ++column) {
      if (columns[column].attisdropped) continue;
      foreach_node(DefElem, option, GetForeignColumnOptions(RelationGetRelid(table), AttrNumber(column + 1))) {
        const std::string_view name = option->defname;
        if (name == "field_id") columns.options[column].field_id = pg_strtoint32(defGetString(option));
        if (name == "file_name") columns.options[column].is_file_name = defGetBoolean(option);
        if (name != "column_name") continue;
        char* shortened = pstrdup(defGetString(option));
        truncate_identifier(shortened, int(strlen(shortened)), false);
        namestrcpy(&TupleDescAttr(columns.descriptor, column)->attname, shortened);
      }
    }
  });
  std::unordered_map<std::string_view, int> firsts;
  for (int column = 0; column < columns.descriptor->natts; ++column) {
    if (columns.options[column].is_file_name) continue;
    const auto [first, is_new] = firsts.emplace(NameStr(columns[column].attname), column);
    if (!is_new) columns.options[column].same_as = first->second;
  }
  std::erase_if(columns.used, [table](int column) {
    return TupleDescAttr(RelationGetDescr(table), column)->attgenerated == ATTRIBUTE_GENERATED_VIRTUAL;
  });
  return columns;
}

}  // namespace colonnade::interchange

COLONNADE_SQL_FUNCTION(colonnade_files_validator, colonnade::interchange::validate)
