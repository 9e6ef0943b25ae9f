#include "interchange/dataset/data_set.h"

#include "pg/boundary.h"
#include "pg/memory.h"

namespace colonnade::interchange {

DataSet::DataSet(std::shared_ptr<FileAccess> access)
    : access_(std::move(access)), found_(find_files(access_->to_read(access_->path()), access_->path())) {
  for (const FoundFile& file : files()) {
    for (const FolderValue& value : folder_values(file.path, found_.root)) {
      FolderType& type = folder_types_[value.column];
      if (value.text && !value.may_be_null) type = wider(type, folder_type(*value.text));
    }
  }
}

const DataSet& open_data_set(const char* path, Oid server) {
  auto* owner = pg_call([] { return pg::make<std::optional<DataSet>>(CurrentMemoryContext); });
  return owner->emplace(Location{path, server});
}

uint64_t DataSet::total_bytes() const {
  uint64_t total = 0;
  for (const FoundFile& file : files()) total += file.size;
  return total;
}

Format DataSet::format_of_first_file() const { return detect_format(*access_->open(files().front())); }

std::vector<FolderValue> DataSet::folder_values_of(size_t file) const {
  std::vector<FolderValue> values = folder_values(files()[file].path, found_.root);
  for (FolderValue& value : values) {
    const FolderType type = type_of_folder_column(value.column);
    if (value.may_be_null && type != FolderType::kText && type != FolderType::kUnknown) value.text.reset();
  }
  return values;
}

OpenFile DataSet::open(size_t file, Format format) const {
  OpenFile opened{.input = access_->open(files()[file])};
  opened.reader = with_folder_columns(open_reader(*opened.input, format), folder_values_of(file));
  return opened;
}

}  // namespace colonnade::interchange
