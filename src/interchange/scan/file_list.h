// What a scan is to read, and the files that this comes to. Ordinary C++.
#pragma once

#include <functional>

#include "interchange/dataset/folder_columns.h"
#include "interchange/io/file_access.h"
#include "interchange/parquet/metadata.h"

namespace colonnade::interchange {

struct ScanColumns {
  struct Options {
    int field_id = 0;
    bool is_file_name = false;
    int same_as = -1;  // An earlier column that has the same name in the files.
  };

  TupleDesc descriptor;  // With the names that the files have.
  std::vector<int> used;
  std::vector<Options> options = std::vector<Options>(descriptor->natts);
  // Most files have the columns of the one before.
  mutable std::vector<std::string> last_names{};
  mutable std::vector<int> last_match{};

  const FormData_pg_attribute& operator[](int column) const { return *TupleDescAttr(descriptor, column); }
  // For each column, the index of its field. With `required` ones, only for those, which must have one. Server-style.
  std::span<int> match(std::span<const Field> fields, std::span<const int> required) const;
};

struct ScanTarget {
  Location location;
  std::optional<Format> format{};
  std::string snapshot{};
  bool needs_unused_columns = false;  // Some file must have each of them too.
};

// What an Iceberg manifest says of a column.
struct ListedBounds {
  int field_id = 0;
  std::optional<std::string> lower{};
  std::optional<std::string> upper{};
  NullShare nulls = NullShare::kUnknown;
  bool is_partition = false;  // Then all rows have that one value, even if the file lacks the column.

  auto fields() { return std::tie(field_id, lower, upper, nulls, is_partition); }
};

struct ListedFile {
  FoundFile file;
  std::vector<FolderValue> folder_values{};
  std::vector<ListedBounds> bounds{};
  std::vector<uint32_t> deletes{};  // Places in the list's.

  auto fields() { return std::tie(file, folder_values, bounds, deletes); }
};

struct DeleteFile {
  FoundFile file;
  std::vector<Field> keys;  // None if it lists positions.

  auto fields() { return std::tie(file, keys); }
};

struct MappedName {
  std::string name;
  int field_id;
  std::vector<MappedName> members;

  auto fields() { return std::tie(name, field_id, members); }
};

struct FileList {
  Format format = Format::kParquet;
  std::vector<ListedFile> files;
  // For each column of the scan, the name that the first file's folders give it, or nothing.
  std::vector<std::string> folder_columns;

  // The rest is Iceberg's.
  bool is_iceberg = false;
  std::vector<Field> columns;            // For each column of the scan. Without a scan, the table's own.
  std::vector<MappedName> name_mapping;  // For files without field ids.
  std::vector<DeleteFile> deletes;
  std::string written_root;  // Of a table that has been moved, as its metadata has it.
  std::string present_root;
  uint64_t manifests_skipped = 0;
  double rows = -1;

  auto fields() {
    return std::tie(format, files, folder_columns, is_iceberg, columns, name_mapping, deletes, written_root,
                    present_root);
  }
  // Where the file is that Iceberg's metadata calls so.
  std::string place_of(std::string_view written) const;
};

using BoundsTest = std::function<bool(const FileList& list, std::span<const ListedBounds> bounds)>;

// How the second library reads an Iceberg table.
struct IcebergRequest {
  FileAccess& access;
  std::string metadata_path;
  std::string snapshot;
  // Gets the table's columns, and returns the ids of those whose bounds are wanted. Without it, no file is listed.
  std::function<std::vector<int>(FileList& list)> choose_columns{};
  BoundsTest rules_out{};
};

// Requires that the columns exist. The test may be empty.
FileList list_files(const std::shared_ptr<FileAccess>& access, const ScanTarget& target, const ScanColumns& columns,
                    const BoundsTest& rules_out);

[[noreturn]] void throw_no_snapshots(const std::string& path);

// From a few footers. Empty if the files can't be read.
std::optional<double> estimate_rows(const ScanTarget& target);

// For the workers of a parallel scan.
std::string to_bytes(FileList& list);
FileList file_list_from(std::string_view bytes);

}  // namespace colonnade::interchange
