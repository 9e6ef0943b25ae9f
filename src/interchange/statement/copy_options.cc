#include "interchange/statement/copy_options.h"

#include <array>
#include <span>
#include <string_view>

#include "interchange/io/file_access.h"

extern "C" {
#include "commands/defrem.h"
}

namespace colonnade::interchange {
namespace {

// In the order of FileCompression.
constexpr std::array kCompressions = {"none", "zstd", "lz4", "snappy", "gzip", "brotli"};
constexpr size_t kIpcCompressions = 3;

// The index of the option's value among the choices.
size_t choose(ParseState* parser, DefElem* option, std::span<const char* const> choices) {
  const char* value = defGetString(option);
  StringInfo listed = makeStringInfo();
  for (size_t i = 0; i < choices.size(); ++i) {
    if (pg_strcasecmp(value, choices[i]) == 0) return i;
    appendStringInfo(listed, "%s%s", i == 0 ? "" : ", ", choices[i]);
  }
  ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
          errmsg("invalid value for option \"%s\": \"%s\"", option->defname, value),
          errhint("The choices are: %s.", listed->data), parser_errposition(parser, option->location));
}

int64_t positive_number(ParseState* parser, DefElem* option) {
  const int64_t number = defGetInt64(option);
  if (number < 1) {
    ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg("option \"%s\" must be positive", option->defname),
            parser_errposition(parser, option->location));
  }
  return number;
}

// These return false for an option that they don't know.
bool apply_import_option(ParseState* parser, DefElem* option, CopyOptions& options) {
  const std::string_view name = option->defname;
  if (name == "match_by") {
    options.match_by_position = choose(parser, option, std::array{"name", "position"}) == 1;
  } else if (name == "create_table") {
    options.creates_table = defGetBoolean(option);
  } else if (name == "on_error") {
    choose(parser, option, std::array{"stop"});
  } else if (name == "freeze") {
    options.server_options = lappend(options.server_options, option);
  } else {
    return false;
  }
  return true;
}

bool apply_export_option(ParseState* parser, DefElem* option, CopyOptions& options) {
  const std::string_view name = option->defname;
  const bool is_parquet = options.format == Format::kParquet;
  if (name == "compression") {
    const auto choices = std::span(kCompressions).first(is_parquet ? kCompressions.size() : kIpcCompressions);
    options.compression = static_cast<FileCompression>(choose(parser, option, choices));
  } else if (name == "numeric_as") {
    options.numeric_as = static_cast<NumericAs>(choose(parser, option, std::array{"decimal", "string", "double"}));
  } else if (name == "interval_as") {
    options.intervals_as_durations = choose(parser, option, std::array{"interval", "duration"}) == 1;
  } else if (name == "partition_by") {
    const bool is_list = option->arg != nullptr && IsA(option->arg, List);
    options.partition_by = is_list ? castNode(List, option->arg) : lappend(NIL, makeString(defGetString(option)));
  } else if (name == "row_group_size" && is_parquet) {
    options.row_group_rows = positive_number(parser, option);
  } else if (name == "ipc_format" && !is_parquet) {
    const size_t choice = choose(parser, option, std::array{"auto", "stream", "file"});
    if (choice != 0) options.ipc_format = choice == 1 ? IpcFormat::kStream : IpcFormat::kFile;
  } else {
    return false;
  }
  return true;
}

IpcFormat ipc_format_for(const char* path) {
  const char* suffix = path == nullptr ? nullptr : strrchr(path, '.');
  const bool is_file =
      suffix != nullptr && (pg_strcasecmp(suffix, ".arrow") == 0 || pg_strcasecmp(suffix, ".feather") == 0);
  return is_file ? IpcFormat::kFile : IpcFormat::kStream;
}

void reject_repeats(ParseState* parser, List* options) {
  foreach_node(DefElem, option, options) {
    for (int i = 0; i < foreach_current_index(option); ++i) {
      if (strcmp(list_nth_node(DefElem, options, i)->defname, option->defname) == 0)
        errorConflictingDefElem(option, parser);
    }
  }
}

}  // namespace

CopyOptions parse_copy_options(ParseState* parser, const CopyStmt* statement, Format format) {
  if (statement->is_program) {
    ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
            errmsg("PROGRAM is not supported with format %s", format_option(format)),
            errhint("psql's \\copy can run a program on the client."));
  }
  reject_repeats(parser, statement->options);
  CopyOptions options{.format = format,
                      .compression = format == Format::kParquet ? FileCompression::kZstd : FileCompression::kNone,
                      .ipc_format = ipc_format_for(statement->filename)};
  const auto apply = statement->is_from ? apply_import_option : apply_export_option;
  foreach_node(DefElem, option, statement->options) {
    const bool is_server = strcmp(option->defname, "server") == 0;
    if (is_server) options.server = find_server(defGetString(option));
    if (is_server || strcmp(option->defname, "format") == 0 || apply(parser, option, options)) continue;
    ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR),
            errmsg("option \"%s\" is not recognized by COPY %s with format %s", option->defname,
                   statement->is_from ? "FROM" : "TO", format_option(format)),
            parser_errposition(parser, option->location));
  }
  if (statement->filename == nullptr && (OidIsValid(options.server) || options.partition_by != NIL))
    ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg("SERVER and PARTITION_BY need a path"));
  if (options.creates_table && statement->attlist != NIL)
    ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
            errmsg("CREATE_TABLE takes all of the file's columns, and no list"));
  return options;
}

}  // namespace colonnade::interchange
