// The second library's entry point.
#include "interchange/export/copy_to.h"
#include "interchange/format/ipc.h"
#include "interchange/format/parquet_reader.h"
#include "interchange/functions/file_schema.h"
#include "interchange/iceberg/iceberg_table.h"
#include "interchange/import/copy_from.h"
#include "interchange/statement/copy_options.h"
#include "interchange/store/object_store.h"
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
    .create_table_from = kCallback<create_table_from>,
    .open_parquet_reader = open_parquet_reader,
    .open_ipc_file_reader = open_ipc_file_reader,
    .open_ipc_stream_reader = open_ipc_stream_reader,
    .open_store = open_store,
    .read_iceberg = read_iceberg,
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
