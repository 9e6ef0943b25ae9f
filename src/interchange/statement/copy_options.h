// The options of a COPY in the format parquet or arrow. Server-style.
#pragma once

#include <cstdint>

#include "interchange/format/writer.h"
#include "interchange/io/reader.h"
#include "pg/server.h"

extern "C" {
#include "parser/parse_node.h"
}

namespace colonnade::interchange {

// For a numeric whose declared type is not one of a file's decimals. The first is a decimal where every value fits one.
enum class NumericAs : uint8_t { kDecimal, kString, kDouble };

struct CopyOptions {
  Format format;
  Oid server = InvalidOid;

  bool creates_table = false;
  bool match_by_position = false;
  List* server_options = NIL;  // Those that the server's own COPY FROM acts on.

  FileCompression compression;
  int64_t row_group_rows = int64_t{512} * 1024;
  IpcFormat ipc_format;
  NumericAs numeric_as = NumericAs::kDecimal;
  bool intervals_as_durations = false;
  List* partition_by = NIL;  // Of String.
};

CopyOptions parse_copy_options(ParseState* parser, const CopyStmt* statement, Format format);

}  // namespace colonnade::interchange
