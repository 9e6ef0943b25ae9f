// The second library, which holds everything that needs Arrow. Loading it takes tens of milliseconds, so a backend
// does that on first use, and the postmaster never does.
#pragma once

#include <cstdint>

#include "interchange_loader/format.h"
#include "pg/server.h"

extern "C" {
#include "nodes/pathnodes.h"
#include "parser/parse_node.h"
}

namespace colonnade::interchange_loader {

// What the library offers. PostgreSQL could call each of these: they report errors by ereport().
struct Interchange {
  // Runs a COPY that starts at `location` in the query's text, and returns the number of rows.
  uint64 (*copy)(ParseState* parser, const CopyStmt* statement, Format format, int location, int length);
  Datum (*file_schema)(FunctionCallInfo call, Format format);
  Datum (*read_file)(FunctionCallInfo call, Format format);
  Datum (*create_table_from)(FunctionCallInfo call);
  // Offers a streaming scan of a relation that is one call of read_parquet() or read_arrow().
  void (*add_file_scan_path)(PlannerInfo* root, RelOptInfo* relation, RangeTblEntry* entry, Format format);
};

// Server-style.
const Interchange& interchange();

// The setting colonnade.file_memory_limit, in bytes.
int64_t file_memory_limit();
inline constexpr const char* kRoundingSetting = "colonnade.round_file_values";
void define_file_settings();

}  // namespace colonnade::interchange_loader

extern "C" {
// The library's entry point. It fails unless the two stamps are the same.
PGDLLEXPORT const colonnade::interchange_loader::Interchange* colonnade_interchange();
// The stamp of each library, from cmake/build_stamp.cmake. The first is weak, so that the second library can say what
// is wrong where a server runs one that has none.
[[gnu::weak]] PGDLLEXPORT const char* colonnade_build();
PGDLLEXPORT const char* colonnade_interchange_build();
}
