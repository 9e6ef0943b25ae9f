// The second library's entry point.
#include "interchange/export/copy_to.h"
#include "interchange/functions/file_scan.h"
#include "interchange/functions/file_schema.h"
#include "interchange/functions/read_file.h"
#include "interchange/import/copy_from.h"
#include "interchange/statement/copy_options.h"
#include "interchange_loader/interchange_library.h"
#include "pg/boundary.h"

extern "C" {
PG_MODULE_MAGIC;
}

namespace colonnade::interchange {
namespace {

uint64 run_copy(ParseState* parser, const CopyStmt* statement, Format format, int location, int length) {
  const CopyOptions options = parse_copy_options(parser, statement, format);
  if (statement->is_from) return copy_from(parser, statement, options);
  const RawStmt query{.type = T_RawStmt, .stmt = statement->query, .stmt_location = location, .stmt_len = length};
  return copy_to(parser, statement, query, options);
}

constexpr interchange_loader::Interchange kInterchange{
    .copy = kCallback<run_copy>,
    .file_schema = kCallback<file_schema>,
    .read_file = kCallback<read_file>,
    .create_table_from = kCallback<create_table_from>,
    .add_file_scan_path = kCallback<add_file_scan_path>,
};

}  // namespace
}  // namespace colonnade::interchange

const colonnade::interchange_loader::Interchange* colonnade_interchange() {
  if (colonnade_build == nullptr || strcmp(colonnade_build(), colonnade_interchange_build()) != 0) {
    ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
            errmsg("Parquet and Arrow support is from another build of colonnade"),
            errdetail("The library colonnade_interchange does not match the library that the server is running."),
            errhint("Restart the server after installing colonnade."));
  }
  return &colonnade::interchange::kInterchange;
}
