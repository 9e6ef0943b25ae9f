// The files that a path stands for, each with the columns of its folders. Ordinary C++.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>

#include "interchange/dataset/file_search.h"
#include "interchange/dataset/folder_columns.h"
#include "interchange/format/reader.h"

namespace colonnade::interchange {

// One file, or the client's input, being read.
struct OpenFile {
  std::unique_ptr<Input> input;
  std::unique_ptr<Reader> reader;
};

class DataSet {
 public:
  // Finds the files, and opens none. Requires the privileges of pg_read_server_files.
  explicit DataSet(const std::string& path);

  // Never none.
  const std::vector<FoundFile>& files() const { return found_.files; }
  uint64_t total_bytes() const;

  Format format_of_first_file() const;
  OpenFile open(size_t file, Format format) const;

  // The type that holds all the values that folders give a column.
  FolderType type_of_folder_column(const std::string& column) const { return folder_types_.at(column); }

 private:
  FoundFiles found_;
  std::map<std::string, FolderType> folder_types_;
};

}  // namespace colonnade::interchange
