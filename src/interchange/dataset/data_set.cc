#include "interchange/dataset/data_set.h"

namespace colonnade::interchange {
namespace {

// DuckDB has written NULL so. Other writers mean the text, so it counts as NULL only among values that are not text.
constexpr std::string_view kPossibleNull = "NULL";

}  // namespace

DataSet::DataSet(const std::string& path) : found_(find_files(path)) {
  for (const FoundFile& file : files()) {
    for (const FolderValue& value : folder_values(file.path, found_.root)) {
      FolderType& type = folder_types_[value.column];
      if (value.text && value.text != kPossibleNull) type = wider(type, folder_type(*value.text));
    }
  }
}

uint64_t DataSet::total_bytes() const {
  uint64_t total = 0;
  for (const FoundFile& file : files()) total += file.size;
  return total;
}

Format DataSet::format_of_first_file() const { return detect_format(*open_file(files().front())); }

OpenFile DataSet::open(size_t file, Format format) const {
  std::vector<FolderValue> values = folder_values(files()[file].path, found_.root);
  for (FolderValue& value : values) {
    const FolderType type = type_of_folder_column(value.column);
    if (value.text == kPossibleNull && type != FolderType::kText && type != FolderType::kUnknown) value.text.reset();
  }
  OpenFile opened{.input = open_file(files()[file])};
  opened.reader = with_folder_columns(open_reader(*opened.input, format), std::move(values));
  return opened;
}

}  // namespace colonnade::interchange
