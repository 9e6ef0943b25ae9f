// The second library, which holds everything that needs Arrow. Loading it takes tens of milliseconds, so a backend
// does that on first use, and the postmaster never does.
#pragma once

#include <cstdint>
#include <memory>

#include "interchange_loader/format.h"
#include "pg/server.h"

extern "C" {
#include "parser/parse_node.h"
}

namespace colonnade::interchange {
class FileSystem;
class Input;
class Reader;
struct FileList;
struct IcebergRequest;
struct StoreSettings;
}  // namespace colonnade::interchange

namespace colonnade::interchange_loader {

// What the library offers. PostgreSQL could call the first three: they report errors by ereport().
struct Interchange {
  // Runs a COPY that starts at `location` in the query's text, and returns the number of rows.
  uint64 (*copy)(ParseState* parser, const CopyStmt* statement, Format format, int location, int length);
  Datum (*file_schema)(FunctionCallInfo call, Format format);
  Datum (*create_table_from)(FunctionCallInfo call);

  // These are ordinary C++.
  std::unique_ptr<interchange::Reader> (*open_parquet_reader)(interchange::Input& input);
  std::unique_ptr<interchange::Reader> (*open_ipc_file_reader)(interchange::Input& input);
  std::unique_ptr<interchange::Reader> (*open_ipc_stream_reader)(interchange::Input& input);
  std::shared_ptr<interchange::FileSystem> (*open_store)(const interchange::StoreSettings& settings);
  interchange::FileList (*read_iceberg)(const interchange::IcebergRequest& request);
};

// Server-style.
const Interchange& interchange();
// The same, for ordinary C++.
const Interchange& loaded_interchange();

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
