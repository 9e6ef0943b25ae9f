// An Iceberg table's metadata file. Ordinary C++, which throws as avro.h says.
#pragma once

#include <map>

#include "interchange/iceberg/avro.h"
#include "interchange/scan/file_list.h"

namespace colonnade::interchange {

struct PartitionField {
  int source_id;
  std::string transform;
};

class TableMetadata {
 public:
  // `snapshot` is an id, the name of a tag or a branch, or empty for the current one.
  TableMetadata(std::string_view bytes, const std::string& snapshot);

  // Null if the table has never had rows.
  const Json* snapshot() const { return snapshot_; }
  std::string location() const { return table_.at("location"); }
  std::vector<Field> columns() const;
  // From any of its schemas, the latest first. Empty for a member of a nested column.
  std::optional<Field> column_with_id(int id) const;
  std::vector<MappedName> name_mapping() const;
  std::vector<PartitionField> partition_fields(int spec_id) const;

 private:
  void choose_snapshot(const std::string& name);

  Json table_;
  const Json* snapshot_ = nullptr;
  const Json* schema_ = nullptr;
};

}  // namespace colonnade::interchange
