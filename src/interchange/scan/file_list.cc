#include "interchange/scan/file_list.h"

#include <unistd.h>

#include <numeric>
#include <utility>

#include "interchange/convert/column_match.h"
#include "interchange/data/describe.h"
#include "interchange/dataset/data_set.h"
#include "interchange_loader/interchange_library.h"
#include "pg/boundary.h"

namespace colonnade::interchange {
namespace {

std::vector<int> wanted_columns(const ScanTarget& target, const ScanColumns& columns) {
  std::vector<int> wanted = columns.used;
  if (target.needs_unused_columns) {
    wanted.resize(columns.descriptor->natts);
    std::iota(wanted.begin(), wanted.end(), 0);
  }
  std::erase_if(wanted, [&](int column) { return columns.options[column].is_file_name; });
  return wanted;
}

std::vector<Field> fields_of(Input& input, Format format) {
  const auto metadata = format == Format::kParquet ? ParquetMetadata::read(input) : nullptr;
  return metadata != nullptr ? metadata->fields() : open_reader(input, format)->fields();
}

// Each column must be in some file, which is usually the first.
void look_for_columns(FileAccess& access, FileList& list, const ScanColumns& columns, std::vector<int> missing) {
  list.folder_columns.resize(columns.descriptor->natts);
  for (const ListedFile& file : list.files) {
    if (missing.empty()) return;
    const std::unique_ptr<Input> input = access.open(file.file);
    std::vector<Field> fields = fields_of(*input, list.format);
    std::vector<FolderValue> values = file.folder_values;
    drop_values_of(fields, values);
    for (const FolderValue& value : values) fields.push_back(value.field());
    // For a single file, the error can say what it has.
    const std::span<int> field_of = pg_call([&] {
      if (list.files.size() == 1) columns.match(fields, missing);
      return columns.match(fields, {});
    });
    for (const int column : missing) {
      if (&file == list.files.data() && field_of[column] != kNoField && fields[field_of[column]].is_from_folder)
        list.folder_columns[column] = fields[field_of[column]].name;
    }
    std::erase_if(missing, [&](int column) { return field_of[column] != kNoField; });
  }
  if (missing.empty()) return;
  throw Error{.code = ERRCODE_UNDEFINED_COLUMN,
              .message = std::string("none of the files has a column \"") + NameStr(columns[missing[0]].attname) + '"'};
}

// Puts the scan's columns in the place of the table's.
std::vector<int> choose_iceberg_columns(FileList& list, const ScanColumns& columns, const std::vector<int>& wanted) {
  const std::vector<Field> schema = std::exchange(list.columns, std::vector<Field>(columns.descriptor->natts));
  const std::span<int> by_name = pg_call([&] { return columns.match(schema, {}); });
  std::vector<int> ids;
  for (const int column : wanted) {
    const int id = columns.options[column].field_id;
    const auto found = id != 0                       ? std::ranges::find(schema, id, &Field::id)
                       : by_name[column] == kNoField ? schema.end()
                                                     : schema.begin() + by_name[column];
    if (found == schema.end()) {
      throw Error{.code = ERRCODE_UNDEFINED_COLUMN,
                  .message = std::string("the Iceberg table has no column \"") + NameStr(columns[column].attname) + '"',
                  .detail = id != 0 ? "Its field id was " + std::to_string(id) + '.' : ""};
    }
    if (found->problem != nullptr) throw Error(*found->problem);
    list.columns[column] = *found;
    ids.push_back(found->id);
  }
  return ids;
}

}  // namespace

std::span<int> ScanColumns::match(std::span<const Field> fields, std::span<const int> required) const {
  List* attnums = NIL;
  for (const int column : required)
    attnums = list_append_unique_int(attnums, (options[column].same_as < 0 ? column : options[column].same_as) + 1);
  for (int column = 0; required.empty() && column < descriptor->natts; ++column) {
    if (!(*this)[column].attisdropped && !options[column].is_file_name && options[column].same_as < 0)
      attnums = lappend_int(attnums, column + 1);
  }
  const std::span<int> field_of =
      match_columns(fields, descriptor, attnums, {.listed = true, .may_lack_listed = required.empty()});
  for (int column = 0; column < descriptor->natts; ++column) {
    if (options[column].same_as >= 0) field_of[column] = field_of[options[column].same_as];
  }
  return field_of;
}

std::string FileList::place_of(std::string_view written) const {
  std::string path(written);
  if (path.starts_with("s3a://") || path.starts_with("s3n://")) path.erase(2, 1);
  if (path.starts_with("file:/")) path.erase(0, path.starts_with("file:///") ? 7 : 5);
  return !written_root.empty() && path.starts_with(written_root) ? present_root + path.substr(written_root.size())
                                                                 : path;
}

void throw_no_snapshots(const std::string& path) {
  throw Error{.code = ERRCODE_WRONG_OBJECT_TYPE,
              .message = '"' + printable(path) + "\" is not an Iceberg table, and has no snapshots"};
}

FileList list_files(const std::shared_ptr<FileAccess>& access, const ScanTarget& target, const ScanColumns& columns,
                    const BoundsTest& rules_out) {
  const std::vector<int> wanted = wanted_columns(target, columns);
  if (const auto metadata = find_iceberg_metadata(access->to_read(access->path()), access->path())) {
    const auto choose = [&](FileList& list) { return choose_iceberg_columns(list, columns, wanted); };
    return interchange_loader::loaded_interchange().read_iceberg(
        {*access, *metadata, target.snapshot, choose, rules_out});
  }
  if (!target.snapshot.empty()) throw_no_snapshots(access->path());
  const DataSet files(access);
  FileList list{.format = target.format ? *target.format : files.format_of_first_file()};
  for (size_t i = 0; i < files.files().size(); ++i) list.files.push_back({files.files()[i], files.folder_values_of(i)});
  look_for_columns(*access, list, columns, wanted);
  return list;
}

// It never fails for the files' sake, since a plan that is not run need not have them.
std::optional<double> estimate_rows(const ScanTarget& target) try {
  constexpr size_t kFooters = 3;
  const auto access = std::make_shared<FileAccess>(target.location);
  if (const auto metadata = find_iceberg_metadata(access->to_read(access->path()), access->path())) {
    const double rows =
        interchange_loader::loaded_interchange().read_iceberg({*access, *metadata, target.snapshot}).rows;
    return rows >= 0 ? std::optional(rows) : std::nullopt;
  }
  const DataSet files(access);
  double rows = 0;
  double bytes = 0;
  for (size_t i = 0, count = std::min(kFooters, files.files().size()); i < count; ++i) {
    const FoundFile& file = files.files()[i * files.files().size() / count];
    if (!is_remote(file.path) && ::access(file.path.c_str(), R_OK) != 0) return std::nullopt;
    const std::unique_ptr<Input> input = access->open(file);
    const auto metadata = ParquetMetadata::read(*input);
    rows += metadata != nullptr
                ? double(metadata->rows())
                : open_reader(*input, target.format ? *target.format : detect_format(*input))->estimated_rows();
    bytes += double(file.size);
  }
  return rows / bytes * double(files.total_bytes());
} catch (const Error&) {
  return std::nullopt;
}

}  // namespace colonnade::interchange
