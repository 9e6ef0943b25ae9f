// Columns that are in the names of folders, as Hive lays them out: sales/year=2024/city=New%20York/. Ordinary C++.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "interchange/io/reader.h"

namespace colonnade::interchange {

struct FolderValue {
  std::string column;
  std::optional<std::string> text;
  bool is_in_root;  // The same for every file of the data set.
  // DuckDB has written NULL so. Other writers mean the text, so it counts as NULL only among values that are not text.
  bool may_be_null = false;

  auto fields() { return std::tie(column, text, is_in_root); }
  Field field() const;
};

// From the outermost folder on. Within the root, only the folders after the last that is not a column count.
std::vector<FolderValue> folder_values(std::string_view path, std::string_view root);

// What a folder's text is, if nothing of it is lost that way: 007 is text.
enum class FolderType : uint8_t { kUnknown, kInteger, kDate, kTimestamp, kInstant, kText };
FolderType folder_type(std::string_view text);
FolderType wider(FolderType a, FolderType b);

// Leaves the values whose column the file doesn't have itself.
void drop_values_of(std::span<const Field> own_fields, std::vector<FolderValue>& values);

// Adds a field of text after the file's own, for each of those.
std::unique_ptr<Reader> with_folder_columns(std::unique_ptr<Reader> file, std::vector<FolderValue> values);

}  // namespace colonnade::interchange
