#include "interchange/scan/listed_facts.h"

namespace colonnade::interchange {

Field as_written(Field field, std::optional<std::string_view> value) {
  if ((field.kind == Kind::kSigned || field.kind == Kind::kFloat) && value && value->size() == 4) field.width = 4;
  return field;
}

std::optional<Vector> listed_value(const FileList& list, const ListedFile& file, const ScanColumns& columns, int column,
                                   VectorMaker& maker, Arena& arena) {
  static const Field text{.kind = Kind::kText, .type_name = "string"};
  if (columns.options[column].is_file_name && !file.file.path.empty())
    return maker.constant(text, file.file.path, columns[column], arena);
  if (list.is_iceberg || list.folder_columns[column].empty()) return std::nullopt;
  const auto value = std::ranges::find(file.folder_values, list.folder_columns[column], &FolderValue::column);
  if (value == file.folder_values.end()) return std::nullopt;
  return maker.constant(text, value->text, columns[column], arena);
}

ListedFacts::ListedFacts(const FileList& list, const ListedFile& file, const ScanColumns& columns)
    : list_(list), file_(file), columns_(columns), maker_("file \"" + file.file.path + '"') {
  start_group();
  start_rows(0);
}

const ColumnFacts* ListedFacts::facts_of(int column) {
  const auto [entry, is_new] = facts_.try_emplace(column);
  std::optional<ColumnFacts>& facts = entry->second;
  if (!is_new) return facts ? &*facts : nullptr;
  if (const std::optional<Vector> value = listed_value(list_, file_, columns_, column, maker_, arena())) {
    facts = ColumnFacts::of_constant(*value, ValueType::of(columns_[column].atttypid));
  } else if (list_.is_iceberg) {
    const Field& field = list_.columns[column];
    const auto bounds = std::ranges::find(file_.bounds, field.id, &ListedBounds::field_id);
    if (bounds == file_.bounds.end() || field.is_nested()) return nullptr;
    facts = ColumnFacts::of_bounds(as_written(field, bounds->lower), field.kind == Kind::kDecimal,
                                   {bounds->lower, bounds->upper, bounds->nulls}, columns_[column]);
    if (facts && facts->byte_bounds && bounds->is_partition) facts->only_string = bounds->lower;
  }
  return facts ? &*facts : nullptr;
}

Vector ListedFacts::fetch(int /*index*/, Rows /*rows*/, Arena& /*arena*/) {
  throw Error{ERRCODE_INTERNAL_ERROR, "a stretch has no values"};
}

}  // namespace colonnade::interchange
