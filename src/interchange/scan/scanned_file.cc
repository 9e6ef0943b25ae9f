#include "interchange/scan/scanned_file.h"

#include "interchange/convert/array_vectors.h"
#include "interchange/scan/listed_facts.h"
#include "vector/keys/equality.h"

namespace colonnade::interchange {
namespace {

constexpr int64_t kSliceRows = int64_t{16} * kBatchRows;
constexpr double kBatchBytes = 4.0 * kExpansionBudget;

// The library's buffers have no slack after their strings.
Vector with_own_strings(Vector vector, Arena& arena) {
  if (vector.form != Form::kCodes) return copy_of(vector, arena);
  vector.bytes = copy_of(Vector::of_bytes(vector.bytes, vector.bounds.max + 1), arena).bytes;
  return vector;
}

size_t string_bytes(const Array& array) {
  size_t bytes = 0;
  for (const std::string_view heap : array.heaps) bytes += heap.size();
  for (const Array& child : array.children)
    bytes += string_bytes(child) + (child.layout == ArrayLayout::kFixed ? child.length * child.width : 0);
  return bytes;
}

// A list's element has one name in a mapping whatever the file calls it, and a map's entry has none.
void give_ids(Field& field, std::span<const MappedName> names, const char* name = nullptr) {
  const auto mapped = std::ranges::find(names, name != nullptr ? name : field.name, &MappedName::name);
  if (mapped == names.end()) return;
  field.id = mapped->field_id;
  for (Field& child : field.kind == Kind::kMap ? field.children.at(0).children : field.children)
    give_ids(child, mapped->members, field.kind == Kind::kList ? "element" : nullptr);
}

uint32_t batch_rows_for(double bytes, int64_t rows) {
  return uint32_t(std::clamp<double>(kBatchBytes / (bytes + 1) * double(rows), 1, kBatchRows));
}

}  // namespace

ScannedFile::ScannedFile(std::unique_ptr<Input> input, const FileList& list, const ListedFile& file,
                         const ScanColumns& columns, std::span<const Field> wanted)
    : input_(std::move(input)),
      list_(list),
      file_(file),
      scan_(columns),
      wanted_(wanted),
      maker_(input_->name()),
      columns_(columns.descriptor->natts) {
  if (list.format == Format::kParquet) metadata_ = ParquetMetadata::read(*input_);
  if (metadata_ == nullptr) library_ = open_reader(*input_, list.format);
  match(metadata_ != nullptr ? metadata_->fields() : library_->fields());
  bool needs_library = library_ != nullptr;
  for (const int index : scan_.used) {
    Column& column = columns_[index];
    if (column.index == kNoField) continue;
    if (metadata_ != nullptr && metadata_->column(column.index).is_flat)
      column.flat = std::make_unique<FlatColumn>(*input_, *metadata_, column.index, scan_[index], held_bytes_);
    needs_library = needs_library || column.flat == nullptr || !column.flat->can_be_read();
  }
  if (needs_library) {
    bind_to_library();
    return;
  }
  for (const int index : scan_.used) {
    Column& column = columns_[index];
    if (column.flat != nullptr)
      column.source = maker_.bind(&metadata_->fields()[column.index], column.index, scan_[index]);
  }
}

std::vector<int> ScannedFile::match_by_id(std::span<const Field> fields) const {
  const bool has_ids = std::ranges::any_of(fields, [](const Field& field) { return field.id != 0; });
  if (!has_ids && list_.name_mapping.empty()) {
    throw Error{.code = ERRCODE_FEATURE_NOT_SUPPORTED,
                .message = input_->name() + " has no field ids, and its Iceberg table has no name mapping"};
  }
  std::map<int, int> index_of;
  for (int index = 0; index < std::ssize(fields); ++index) {
    const auto mapped = has_ids ? list_.name_mapping.end()
                                : std::ranges::find(list_.name_mapping, fields[index].name, &MappedName::name);
    index_of.emplace(mapped != list_.name_mapping.end() ? mapped->field_id : fields[index].id, index);
  }
  std::vector<int> field_of;
  for (const Field& field : wanted_)
    field_of.push_back(field.id != 0 && index_of.contains(field.id) ? index_of[field.id] : kNoField);
  return field_of;
}

void ScannedFile::match(std::span<const Field> fields) {
  std::vector<int> by_id;
  std::span<const int> field_of;
  std::vector<FolderValue> folders = file_.folder_values;
  std::vector<Field> all(fields.begin(), fields.end());
  drop_values_of(fields, folders);
  for (const FolderValue& value : folders) all.push_back(value.field());
  if (list_.is_iceberg) field_of = by_id = match_by_id(fields);
  if (!list_.is_iceberg) {
    std::vector<std::string> names(all.size());
    std::ranges::transform(all, names.begin(), &Field::name);
    std::span<int> matched;
    if (scan_.last_match.empty() || names != scan_.last_names) {
      maker_.in_context([&] { matched = scan_.match(all, {}); });
      scan_.last_match.assign(matched.begin(), matched.end());
      scan_.last_names = std::move(names);
    }
    field_of = scan_.last_match;
  }

  for (const int index : scan_.used) {
    Column& column = columns_[index];
    column.type = ValueType::of(scan_[index].atttypid);
    column.constant = listed_value(list_, file_, scan_, index, maker_, constants_);
    if (!list_.is_iceberg && field_of[index] != kNoField && field_of[index] < std::ssize(fields))
      column.folder_value = std::exchange(column.constant, std::nullopt);
    if (!column.constant && field_of[index] == kNoField) column.constant = absent_value(index);
    if (!column.constant && field_of[index] >= std::ssize(fields))
      column.constant = maker_.constant(all[field_of[index]], folders[field_of[index] - fields.size()].text,
                                        scan_[index], constants_);
    if (column.constant) column.constant_facts = ColumnFacts::of_constant(*column.constant, column.type);
    if (!column.constant) column.index = field_of[index];
  }
}

Vector ScannedFile::absent_value(int column) {
  const auto is_its_partition = [&](const ListedBounds& bounds) {
    return bounds.is_partition && bounds.field_id == wanted_[column].id;
  };
  const auto partition = std::ranges::find_if(file_.bounds, is_its_partition);
  if (partition == file_.bounds.end()) return maker_.constant({}, std::nullopt, scan_[column], constants_);
  return maker_.constant(as_written(wanted_[column], partition->lower), partition->lower, scan_[column], constants_);
}

void ScannedFile::bind_to_library() {
  if (library_ == nullptr) library_ = open_reader(*input_, list_.format);
  std::vector<int> selected;
  for (const int index : scan_.used) {
    Column& column = columns_[index];
    if (column.index == kNoField) continue;
    selected.push_back(column.index);
    column.field = library_->fields().at(column.index);
    if (column.field.id == 0) give_ids(column.field, list_.name_mapping);
    if (list_.is_iceberg) column.reshaping.emplace(column.field, wanted_[index]);
    column.source = maker_.bind(&column.field, column.index, scan_[index]);
    column.source.array = &column.array;
    // Its statistics still serve, if they are of values that mean the same.
    const Field* flat = column.flat != nullptr ? &metadata_->fields()[column.index] : nullptr;
    if (flat != nullptr && (flat->kind != column.field.kind || flat->zoned != column.field.zoned)) column.flat.reset();
  }
  std::ranges::sort(selected);
  selected.erase(std::unique(selected.begin(), selected.end()), selected.end());
  library_->select(selected);
}

void ScannedFile::open_group(int group) {
  group_ = group;
  first_row_ = rows_ = 0;
  library_rows_ = row_in_library_ = 0;
  start_group();
  start_rows(0);
  double bytes = 0;
  for (const int index : scan_.used) {
    if (columns_[index].flat == nullptr) continue;
    columns_[index].flat->open_group(group);
    const double with_nulls = double(rows_in(group)) * metadata_->column(columns_[index].index).stored_width;
    bytes += std::max(double(columns_[index].flat->chunk().decoded_bytes), with_nulls);
  }
  most_rows_ = batch_rows_for(bytes, rows_in(group));
  if (library_ != nullptr && metadata_ != nullptr) library_->start_group(group);
}

void ScannedFile::expect_group() {
  if (metadata_ == nullptr || !input_->is_remote()) return;
  std::vector<ByteRange> ranges;
  for (const int index : scan_.used) {
    const int stored = columns_[index].index;
    for (int leaf = 0; stored != kNoField && leaf < metadata_->column(stored).leaves; ++leaf)
      ranges.push_back(metadata_->chunk(group_, stored, leaf).pages);
  }
  input_->expect(ranges);
}

bool ScannedFile::next_library_batch() {
  for (row_in_library_ += rows_; row_in_library_ == library_rows_;) {
    check_interrupts();
    const FileBatch* batch = library_->next();
    if (batch == nullptr) return false;
    library_rows_ = batch->rows;
    row_in_library_ = 0;
    size_t bytes = 0;
    for (const int index : scan_.used) {
      Column& column = columns_[index];
      if (column.index == kNoField) continue;
      column.array = batch->columns[column.index];
      bytes += string_bytes(column.array);
      if (column.reshaping) column.reshaping->apply(column.array);
    }
    most_rows_ = batch_rows_for(double(bytes), library_rows_);
  }
  if (row_in_library_ % kSliceRows == 0) {
    ++slice_number_;
    slice_arena_.reset();
  }
  rows_ = std::min({int64_t{most_rows_}, library_rows_ - row_in_library_, kSliceRows - row_in_library_ % kSliceRows});
  return true;
}

bool ScannedFile::next_batch() {
  first_row_ += rows_;
  if (library_ == nullptr) {
    rows_ = std::min<int64_t>(most_rows_, rows_in(group_) - first_row_);
  } else if (!next_library_batch()) {
    rows_ = 0;
  }
  start_rows(rows_, most_rows_ < kBatchBytes / kHeavyValue);
  return rows_ > 0;
}

const ColumnFacts* ScannedFile::facts_of(int column) {
  const Column& own = columns_[column];
  return own.constant_facts    ? &*own.constant_facts
         : own.flat != nullptr ? own.flat->facts_of(first_row_, rows_)
                               : nullptr;
}

bool ScannedFile::may_contain(int column, int64_t word) {
  return columns_[column].flat == nullptr || columns_[column].flat->may_contain(word);
}

bool ScannedFile::may_contain(int column, std::string_view bytes) {
  return columns_[column].flat != nullptr ? columns_[column].flat->may_contain(bytes)
                                          : DescribedBatch::may_contain(column, bytes);
}

Vector ScannedFile::fetch_from_library(int index, Rows rows, Arena& arena) {
  Column& column = columns_[index];
  const int64_t slice = row_in_library_ / kSliceRows * kSliceRows;
  if (std::exchange(column.converted_slice, slice_number_) != slice_number_) {
    const auto count = uint32_t(std::min(kSliceRows, library_rows_ - slice));
    column.converted =
        vector_of_array(column.source, const_cast<Form_pg_attribute>(&scan_[index]), slice, count, slice_arena_);
    if (column.converted && column.converted->form == Form::kCodes)
      column.converted = with_own_strings(*column.converted, slice_arena_);
  }
  if (!column.converted)
    return maker_.convert_each(column.source, scan_[index], row_in_library_, rows, first_row_in_file(), rows, arena);
  const Vector values = gather(slice_of(*column.converted, row_in_library_ - slice, rows_), rows, arena);
  return values.form == Form::kBytes ? with_own_strings(values, arena) : values;
}

Vector ScannedFile::fetch(int index, Rows rows, Arena& arena) {
  Column& column = columns_[index];
  if (column.constant) return repeat(*column.constant, rows.size, arena);
  const Vector values = library_ != nullptr ? fetch_from_library(index, rows, arena)
                                            : column.flat->fetch(column.source, maker_, first_row_, rows_, rows, arena);
  if (!column.folder_value) return values;
  auto* differs = arena.filled<uint8_t>(rows.size, 0);
  Equality(column.type).flag_differences(values, repeat(*column.folder_value, rows.size, arena), differs, arena);
  if (std::count(differs, differs + rows.size, 0) == rows.size) return values;
  throw Error{.code = ERRCODE_AMBIGUOUS_COLUMN,
              .message = input_->name() + " and its folder have different values for column \"" +
                         NameStr(scan_[index].attname) + '"',
              .detail = "Other files of the data set have that column only in their folders' names."};
}

}  // namespace colonnade::interchange
