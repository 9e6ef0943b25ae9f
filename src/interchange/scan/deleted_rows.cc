#include "interchange/scan/deleted_rows.h"

#include <numeric>

#include "interchange_loader/interchange_library.h"

namespace colonnade::interchange {
namespace {

constexpr size_t kBytesPerEntry = 80;

// Iceberg reserves these two ids.
std::vector<Field> position_fields() {
  return {{.name = "file_path", .id = 2147483546, .kind = Kind::kText},
          {.name = "pos", .id = 2147483545, .kind = Kind::kSigned, .width = 8}};
}

ScanColumns columns_for(std::span<const Field> fields) {
  ScanColumns columns{pg_call([&] {
                        TupleDesc descriptor = CreateTemplateTupleDesc(int(fields.size()));
                        for (int i = 0; i < descriptor->natts; ++i) {
                          const SqlType type = natural_type(fields[i]);
                          TupleDescInitEntry(descriptor, AttrNumber(i + 1), to_server_string(fields[i].name), type.oid,
                                             type.typmod, 0);
                        }
                        return descriptor;
                      }),
                      std::vector<int>(fields.size())};
  std::iota(columns.used.begin(), columns.used.end(), 0);
  return columns;
}

}  // namespace

DeletedRows::KeyReader::KeyReader(FileAccess& access, const FileList& list, const ListedFile& listed,
                                  std::vector<Field> wanted)
    : fields(std::move(wanted)),
      columns(columns_for(fields)),
      file(access.open(listed.file), list, listed, columns, fields) {}

// NULL equals NULL here.
std::string DeletedRows::KeyReader::key_of(uint32_t row) {
  std::string key;
  for (const int column : columns.used) {
    const Vector& values = file.column(column);
    std::string_view bytes;
    if (values.is_null(row)) {
      key += bytes_of(SIZE_MAX);
      continue;
    }
    if (fields[column].kind == Kind::kDecimal) {
      const char* number = DatumGetPointer(to_datum(values, row, kNumericType, file.arena()));
      bytes = {VARDATA_ANY(number), VARSIZE_ANY_EXHDR(number)};
    } else {
      bytes = values.form == Form::kWords ? bytes_of(values.words[row]) : values.bytes_at(row);
    }
    key.append(bytes_of(bytes.size())).append(bytes);
  }
  return key;
}

const DeletedRows::Contents& DeletedRows::contents_of(uint32_t place) {
  if (const auto found = cache_.find(place); found != cache_.end()) return found->second;
  const DeleteFile& deletes = list_.deletes[place];
  const ListedFile listed{deletes.file};
  KeyReader reader(access_, list_, listed, deletes.keys.empty() ? position_fields() : deletes.keys);
  if (reader.file.lacks_columns()) {
    throw Error{.code = ERRCODE_BAD_COPY_FILE_FORMAT,
                .message = reader.file.input().name() + " lacks a column that it deletes by"};
  }
  Contents contents;
  for (int group = 0; group < reader.file.group_count(); ++group) {
    reader.file.open_group(group);
    reader.file.expect_group();
    while (reader.file.next_batch()) {
      std::vector<int64_t>* positions = nullptr;
      for (uint32_t row = 0; row < reader.file.size(); ++row) {
        if (!deletes.keys.empty()) {
          contents.bytes += kBytesPerEntry + contents.keys.insert(reader.key_of(row)).first->size();
          continue;
        }
        const Vector& paths = reader.file.column(0);
        if (positions == nullptr || paths.bytes_at(row) != paths.bytes_at(row - 1))
          positions = &contents.positions[list_.place_of(paths.bytes_at(row))];
        contents.bytes += 2 * sizeof(int64_t) + (positions->empty() ? kBytesPerEntry + paths.bytes_at(row).size() : 0);
        positions->push_back(reader.file.column(1).words[row]);
      }
      if (std::cmp_greater(cached_bytes_ + contents.bytes, interchange_loader::file_memory_limit()))
        throw over_memory_limit(reader.file.input());
    }
  }
  cached_bytes_ += contents.bytes;
  return cache_[place] = std::move(contents);
}

void DeletedRows::open(const ListedFile& file) {
  positions_.clear();
  equalities_.clear();
  if (std::cmp_greater(cached_bytes_, interchange_loader::file_memory_limit() / 8)) {
    std::erase_if(cache_, [&](const auto& entry) {
      const bool is_unused = std::ranges::count(file.deletes, entry.first) == 0;
      cached_bytes_ -= is_unused ? entry.second.bytes : 0;
      return is_unused;
    });
  }
  for (const uint32_t place : file.deletes) {
    const Contents& contents = contents_of(place);
    if (const auto own = contents.positions.find(file.file.path); own != contents.positions.end())
      positions_.insert(positions_.end(), own->second.begin(), own->second.end());
    if (contents.keys.empty()) continue;
    std::vector<int> ids;
    for (const Field& key : list_.deletes[place].keys) ids.push_back(key.id);
    Equality& equality = equalities_[ids];
    if (equality.data == nullptr)
      equality.data = std::make_unique<KeyReader>(access_, list_, file, list_.deletes[place].keys);
    equality.lists.push_back(&contents);
  }
  std::ranges::sort(positions_);
}

void DeletedRows::open_group(int group) {
  for (auto& [ids, equality] : equalities_) {
    equality.data->file.open_group(group);
    equality.data->file.expect_group();
    equality.next_row = equality.rows = 0;
  }
}

void DeletedRows::remove_from(int64_t first_in_file, uint32_t count, codec::RowMask& rows) {
  const auto remove = [&](int64_t row) { rows.words[row / 64] &= ~(uint64_t{1} << row % 64); };
  for (auto next = std::ranges::lower_bound(positions_, first_in_file);
       next != positions_.end() && *next < first_in_file + count; ++next)
    remove(*next - first_in_file);
  for (auto& [ids, equality] : equalities_) {
    for (uint32_t row = 0; row < count; ++row) {
      if (equality.next_row == equality.rows) {
        if (!equality.data->file.next_batch()) throw_changed(equality.data->file.input().name());
        equality.rows = equality.data->file.size();
        equality.next_row = 0;
      }
      const std::string key = equality.data->key_of(equality.next_row++);
      if (std::ranges::any_of(equality.lists, [&](const Contents* list) { return list->keys.contains(key); }))
        remove(row);
    }
  }
}

}  // namespace colonnade::interchange
