#include "interchange_loader/file_formats.h"

#include <optional>

#include "interchange_loader/interchange_library.h"
#include "pg/boundary.h"
#include "text_copy/statement.h"

extern "C" {
#include "access/xact.h"
#include "commands/defrem.h"
#include "tcop/utility.h"
}

namespace colonnade::interchange_loader {
namespace {

Datum parquet_schema(FunctionCallInfo call) { return interchange().file_schema(call, Format::kParquet); }
Datum arrow_schema(FunctionCallInfo call) { return interchange().file_schema(call, Format::kArrow); }
Datum create_table_from(FunctionCallInfo call) { return interchange().create_table_from(call); }

}  // namespace
}  // namespace colonnade::interchange_loader

COLONNADE_SQL_FUNCTION(colonnade_parquet_schema, colonnade::interchange_loader::parquet_schema)
COLONNADE_SQL_FUNCTION(colonnade_arrow_schema, colonnade::interchange_loader::arrow_schema)
COLONNADE_SQL_FUNCTION(colonnade_create_table_from, colonnade::interchange_loader::create_table_from)

namespace colonnade::interchange_loader {
namespace {

ProcessUtility_hook_type next_process_utility = nullptr;

std::optional<Format> format_of_copy(Node* statement) {
  foreach_node(DefElem, option, castNode(CopyStmt, statement)->options) {
    if (strcmp(option->defname, "format") != 0) continue;
    const char* name = defGetString(option);
    if (pg_strcasecmp(name, "parquet") == 0) return Format::kParquet;
    if (pg_strcasecmp(name, "arrow") == 0) return Format::kArrow;
  }
  return std::nullopt;
}

// The server would refuse our formats, so such a COPY can't be passed down the chain of hooks. It must not escape a
// library there, which may be meant to log or forbid it.
void refuse_if_hooks_would_miss(Format format) {
  if (next_process_utility == standard_ProcessUtility) return;
  ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
          errmsg("COPY with format %s needs colonnade to be loaded first", format_option(format)),
          errdetail("A library that was loaded earlier watches utility statements, and would not see this one."),
          errhint("List colonnade first in shared_preload_libraries, and restart the server."));
}

// Empty if it is for the next hook, or for the server.
std::optional<uint64> run_copy(const PlannedStmt& planned, const char* text, QueryEnvironment* environment) {
  check_stack_depth();
  const std::optional<Format> format = format_of_copy(planned.utilityStmt);
  if (format) refuse_if_hooks_would_miss(*format);
  if (next_process_utility != standard_ProcessUtility) return std::nullopt;
  ParseState* parser = make_parsestate(nullptr);
  parser->p_sourcetext = text;
  parser->p_queryEnv = environment;
  // Parse analysis writes into the tree.
  const auto* statement = static_cast<CopyStmt*>(copyObjectImpl(planned.utilityStmt));
  const std::optional<uint64> rows =
      format ? interchange().copy(parser, statement, *format, planned.stmt_location, planned.stmt_len)
             : text_copy::try_copy(parser, statement);
  free_parsestate(parser);
  return rows;
}

void process_utility(PlannedStmt* planned, const char* text, bool read_only_tree, ProcessUtilityContext context,
                     ParamListInfo parameters, QueryEnvironment* environment, DestReceiver* destination,
                     QueryCompletion* completion) {
  const auto rows = IsA(planned->utilityStmt, CopyStmt) ? run_copy(*planned, text, environment) : std::nullopt;
  if (!rows) {
    next_process_utility(planned, text, read_only_tree, context, parameters, environment, destination, completion);
    return;
  }
  if (completion != nullptr) SetQueryCompletion(completion, CMDTAG_COPY, *rows);
  CommandCounterIncrement();
}

}  // namespace

void install_file_formats() {
  define_file_settings();
  if (ProcessUtility_hook != nullptr) {
    ereport(WARNING, errmsg("COPY in the formats parquet and arrow will be refused"),
            errdetail("A library that was loaded before colonnade would not see it."),
            errhint("List colonnade first in shared_preload_libraries."));
  }
  next_process_utility = ProcessUtility_hook != nullptr ? ProcessUtility_hook : standard_ProcessUtility;
  ProcessUtility_hook = kCallback<process_utility>;
}

}  // namespace colonnade::interchange_loader
