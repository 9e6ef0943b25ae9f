#include "interchange/dataset/united_columns.h"

#include <algorithm>
#include <unordered_map>

#include "interchange/convert/column_match.h"
#include "interchange/convert/column_names.h"
#include "interchange/convert/wider_type.h"
#include "pg/boundary.h"
#include "pg/memory.h"

extern "C" {
#include "catalog/pg_type.h"
}

namespace colonnade::interchange {
namespace {

// How much a file says about a column's type. Writers that guess types have none for only NULLs, or only empty lists.
enum class Evidence : uint8_t { kNone, kSomeList, kFolderNames, kType };

SqlType type_of(FolderType type) {
  switch (type) {
    case FolderType::kInteger: return {INT8OID};
    case FolderType::kDate: return {DATEOID};
    case FolderType::kTimestamp: return {TIMESTAMPOID};
    case FolderType::kInstant: return {TIMESTAMPTZOID};
    default: return {TEXTOID};
  }
}

Evidence evidence_of(const Field& field) {
  if (field.is_from_folder) return Evidence::kFolderNames;
  if (field.kind == Kind::kNull) return Evidence::kNone;
  return field.kind == Kind::kList && field.children[0].kind == Kind::kNull ? Evidence::kSomeList : Evidence::kType;
}

// Ordinary C++.
bool has_integers_beyond_doubles(const DataSet& files, Format format, size_t file, int field) {
  constexpr int64_t kLargestExact = int64_t{1} << 53;
  const OpenFile opened = files.open(file, format);
  opened.reader->select({field});
  while (const FileBatch* batch = opened.reader->next()) {
    check_interrupts();
    for (int64_t row = 0; row < batch->rows; ++row) {
      const Cell value(batch->columns[field], row);
      if (!value.is_null() && (value.integer() > kLargestExact || value.integer() < -kLargestExact)) return true;
    }
  }
  return false;
}

// The methods are server-style.
class Uniter {
 public:
  Uniter(const DataSet& files, Format format, OnUnreadable on_unreadable)
      : files_(files), format_(format), on_unreadable_(on_unreadable) {}

  // What it allocates in the current context is not needed afterwards.
  void add_file(size_t file) {
    open_.reader.reset();
    open_ = files_.open(file, format_);
    const std::vector<Field>& fields = open_.reader->fields();
    const std::span<const char*> names = table_column_names(column_names(fields));
    // As in a load, exact names go first.
    const std::span is_placed(pg::make_zeroed<bool>(fields.size()), fields.size());
    for (const bool exactly : {true, false}) {
      for (size_t i = 0; i < fields.size(); ++i) {
        CHECK_FOR_INTERRUPTS();
        if (is_placed[i]) continue;
        Column* column = exactly ? find_exact(names[i]) : &find_similar_or_add(names[i], file);
        is_placed[i] = column != nullptr;
        if (is_placed[i]) add_field(*column, file, static_cast<int>(i));
      }
    }
  }

  std::span<UnitedColumn> finish() {
    const std::span united(pg::make_zeroed<UnitedColumn>(columns_.size()), columns_.size());
    for (size_t i = 0; i < columns_.size(); ++i) {
      const Column& column = columns_[i];
      united[i] = {.name = pstrdup(column.name.c_str()), .nullable = column.files_requiring < files_.files().size()};
      if (column.is_readable) united[i].type = loses_integers(column) ? SqlType{NUMERICOID} : column.type;
    }
    return united;
  }

 private:
  struct Column {
    std::string name;
    SqlType type{TEXTOID};
    Evidence evidence = Evidence::kNone;
    bool is_readable = true;
    size_t last_file = 0;
    size_t files_requiring = 0;
    std::vector<std::pair<size_t, int>> bigints;  // The files that have it in 64 bits, and as which field.
  };

  Column* find_exact(const char* name) {
    const auto found = by_name_.find(name);
    return found != by_name_.end() ? &columns_[found->second] : nullptr;
  }

  Column& find_similar_or_add(const char* name, size_t file) {
    const char* folded = folded_name(name);
    for (auto [found, end] = by_folded_name_.equal_range(folded); found != end; ++found) {
      if (columns_[found->second].last_file != file) return columns_[found->second];
    }
    by_name_.emplace(name, columns_.size());
    by_folded_name_.emplace(folded, columns_.size());
    return columns_.emplace_back(Column{.name = name});
  }

  void add_field(Column& column, size_t file, int index) {
    const Field& field = open_.reader->fields()[index];
    column.last_file = file;
    if (!field.nullable) ++column.files_requiring;
    if (field.problem != nullptr) {
      if (on_unreadable_ == OnUnreadable::kFail) throw Error(*field.problem);
      column.is_readable = false;
    }
    if (field.kind == Kind::kSigned && field.width == 8) column.bigints.emplace_back(file, index);

    const Evidence evidence = evidence_of(field);
    if (evidence < column.evidence) return;
    const SqlType type =
        field.is_from_folder ? type_of(files_.type_of_folder_column(field.name)) : declared_type(field);
    const std::optional<SqlType> wider = evidence > column.evidence ? type : wider_type(column.type, type);
    if (!wider) {
      ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
              errmsg("column \"%s\" has types that do not go together", column.name.c_str()),
              errdetail("It is %s in file \"%s\", and %s in the files before.", type.name(),
                        files_.files()[file].path.c_str(), column.type.name()),
              errhint("Create the table with the type that you want, and load it with COPY."));
    }
    column.type = *wider;
    column.evidence = evidence;
  }

  // pandas makes floats of integers wherever one is missing, and only the values tell whether all fit a double.
  bool loses_integers(const Column& column) const {
    return column.type.oid == FLOAT8OID && std::ranges::any_of(column.bigints, [&](const auto& place) {
             return has_integers_beyond_doubles(files_, format_, place.first, place.second);
           });
  }

  const DataSet& files_;
  Format format_;
  OnUnreadable on_unreadable_;
  OpenFile open_;
  std::vector<Column> columns_;
  std::unordered_map<std::string, size_t> by_name_;
  std::unordered_multimap<std::string, size_t> by_folded_name_;
};

}  // namespace

std::span<UnitedColumn> unite_columns(const DataSet& files, Format format, OnUnreadable on_unreadable) {
  MemoryContext memory = AllocSetContextCreate(CurrentMemoryContext, "colonnade data set", ALLOCSET_SMALL_SIZES);
  MemoryContext file_memory = AllocSetContextCreate(memory, "colonnade file", ALLOCSET_DEFAULT_SIZES);
  auto* uniter = pg::make<Uniter>(memory, files, format, on_unreadable);
  MemoryContext outer = MemoryContextSwitchTo(file_memory);
  for (size_t file = 0; file < files.files().size(); ++file) {
    uniter->add_file(file);
    MemoryContextReset(file_memory);
  }
  MemoryContextSwitchTo(outer);
  const std::span<UnitedColumn> columns = uniter->finish();
  MemoryContextDelete(memory);
  return columns;
}

}  // namespace colonnade::interchange
