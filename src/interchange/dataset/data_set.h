// The files that a path stands for, each with the columns of its folders. Ordinary C++.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>

#include "interchange/dataset/file_search.h"
#include "interchange/dataset/folder_columns.h"
#include "interchange/io/file_access.h"
#include "interchange/io/reader.h"

namespace colonnade::interchange {

// One file, or the client's input, being read.
struct OpenFile {
  std::unique_ptr<Input> input;
  std::unique_ptr<Reader> reader;
};

class DataSet {
 public:
  // Finds the files, and opens none.
  explicit DataSet(const Location& location) : DataSet(std::make_shared<FileAccess>(location)) {}
  explicit DataSet(std::shared_ptr<FileAccess> access);

  // Never none.
  const std::vector<FoundFile>& files() const { return found_.files; }
  uint64_t total_bytes() const;

  Format format_of_first_file() const;
  std::vector<FolderValue> folder_values_of(size_t file) const;
  OpenFile open(size_t file, Format format) const;

  // The type that holds all the values that folders give a column.
  FolderType type_of_folder_column(const std::string& column) const { return folder_types_.at(column); }

 private:
  std::shared_ptr<FileAccess> access_;
  FoundFiles found_;
  std::map<std::string, FolderType> folder_types_;
};

// For server-style code. It lives in the current memory context.
const DataSet& open_data_set(const char* path, Oid server);

}  // namespace colonnade::interchange
