#include "interchange/iceberg/iceberg_table.h"

#include <charconv>
#include <deque>
#include <ranges>

#include "interchange/data/describe.h"
#include "interchange/iceberg/partition_bounds.h"
#include "interchange_loader/interchange_library.h"
#include "pg/boundary.h"

namespace colonnade::interchange {
namespace {

// These have Iceberg's numbers.
enum Content : uint8_t { kData, kPositionDeletes, kEqualityDeletes };
constexpr int kDeletedEntry = 2;
constexpr int kPathFieldId = 2147483546;

// Null if it is missing.
const Json& member(const Json& record, const char* name) {
  static const Json none;
  const auto found = record.find(name);
  return found == record.end() ? none : *found;
}

int64_t number_or(const Json& value, int64_t otherwise) { return value.is_null() ? otherwise : value.get<int64_t>(); }
std::optional<std::string> string_if_any(const Json& value) {
  return value.is_null() ? std::nullopt : std::optional<std::string>(value);
}

// In one of the maps by field id that describe a file's columns.
const Json& value_for(const Json& file, const char* map, int id) {
  static const Json none;
  for (const Json& pair : member(file, map)) {
    if (pair.at("key") == id) return pair.at("value");
  }
  return none;
}

ListedBounds column_bounds(const Json& file, int id) {
  const int64_t nulls = number_or(value_for(file, "null_value_counts", id), -1);
  return {id, string_if_any(value_for(file, "lower_bounds", id)), string_if_any(value_for(file, "upper_bounds", id)),
          nulls == 0                                      ? NullShare::kNone
          : nulls > 0 && nulls == file.at("record_count") ? NullShare::kAll
                                                          : NullShare::kUnknown};
}

// Gives `use` the file's bytes, and words its failures.
template <class Use>
void with_contents(Input& input, Use use) try {
  if (std::cmp_greater(input.size(), interchange_loader::file_memory_limit() / 16)) throw over_memory_limit(input);
  std::string bytes(input.size(), 0);
  bytes.resize(input.read(0, bytes));
  use(bytes);
} catch (const BadMetadata& bad) {
  throw Error{.code = bad.is_unsupported ? ERRCODE_FEATURE_NOT_SUPPORTED : ERRCODE_BAD_COPY_FILE_FORMAT,
              .message = "could not read Iceberg's " + input.name(),
              .detail = printable(bad.problem) + '.'};
} catch (const Json::exception& error) {
  // The message of a syntax error quotes the file.
  const bool is_syntax = dynamic_cast<const Json::parse_error*>(&error) != nullptr;
  throw Error{.code = ERRCODE_BAD_COPY_FILE_FORMAT,
              .message = "could not read Iceberg's " + input.name(),
              .detail = is_syntax ? "Its JSON is not valid." : printable(error.what()) + '.'};
}

std::unique_ptr<Input> open_unlisted(FileAccess& access, const std::string& path) {
  const std::optional<PathStatus> status = access.to_read(path).status_of(path);
  if (!status || status->type != PathStatus::Type::kFile) throw_missing(path);
  return access.open(status->file);
}

class SnapshotReader {
 public:
  SnapshotReader(const IcebergRequest& request, const TableMetadata& table, FileList& list)
      : request_(request), table_(table), list_(list) {
    for (const int id : request.choose_columns(list))
      wanted_.emplace(id, *std::ranges::find(list.columns, id, &Field::id));
  }

  void read(const Json& snapshot);

 private:
  struct Manifest {
    FoundFile file;
    int spec_id;
    int64_t sequence;
  };

  // Where a file stands in the table's history and among its partitions.
  struct Standing {
    int64_t sequence;
    std::string partition;  // Empty in a table that was not partitioned then.
  };

  void add_manifest(const Json& entry);
  void add_data(const Json& file, FoundFile found, std::span<const PartitionField> spec);
  void add_deletes(const Json& file, FoundFile found, const Standing& standing);
  void read_manifest(const Manifest& manifest, Input& input);
  void assign_deletes();

  const IcebergRequest& request_;
  const TableMetadata& table_;
  FileList& list_;
  std::map<int, Field> wanted_;
  std::vector<Manifest> manifests_;
  std::vector<Standing> data_standings_;
  std::vector<int64_t> delete_sequences_;
  std::multimap<std::string, uint32_t> deletes_by_partition_;
  std::multimap<std::string, uint32_t> deletes_by_path_;
};

void SnapshotReader::add_manifest(const Json& entry) {
  const int spec_id = entry.at("partition_spec_id");
  const std::vector<PartitionField> spec = table_.partition_fields(spec_id);
  const Json& summaries = member(entry, "partitions");
  std::vector<ListedBounds> bounds;
  for (size_t i = 0; i < std::min(spec.size(), summaries.size()); ++i) {
    if (!wanted_.contains(spec[i].source_id)) continue;
    const Json& summary = summaries.at(i);
    const ListedBounds of_partition{0, string_if_any(member(summary, "lower_bound")),
                                    string_if_any(member(summary, "upper_bound")),
                                    summary.at("contains_null") == true ? NullShare::kUnknown : NullShare::kNone};
    if (const auto source = bounds_of_source(spec[i].transform, wanted_[spec[i].source_id], of_partition))
      bounds.push_back(*source);
  }
  // A manifest of deletes for such partitions is of no use either.
  if (!bounds.empty() && request_.rules_out && request_.rules_out(list_, bounds)) {
    ++list_.manifests_skipped;
    return;
  }
  manifests_.push_back({{list_.place_of(entry.at("manifest_path").get<std::string>()), entry.at("manifest_length")},
                        spec_id,
                        number_or(member(entry, "sequence_number"), 0)});
}

// A partition's one value says most, and the bounds of a transform least.
void SnapshotReader::add_data(const Json& file, FoundFile found, std::span<const PartitionField> spec) {
  std::map<int, ListedBounds> bounds;
  for (const auto& [id, field] : wanted_) bounds[id] = column_bounds(file, id);
  size_t place = 0;
  for (const Json& value : file.at("partition")) {
    if (place == spec.size()) break;
    const PartitionField& field = spec[place++];
    const std::optional<Field> source = wanted_.contains(field.source_id) ? wanted_[field.source_id]
                                        : field.transform == "identity"   ? table_.column_with_id(field.source_id)
                                                                          : std::nullopt;
    const auto more = source ? bounds_of_source(field.transform, *source, value) : std::nullopt;
    if (more && (more->is_partition || (!bounds[more->field_id].is_partition && !bounds[more->field_id].lower)))
      bounds[more->field_id] = *more;
  }
  const auto all = std::views::values(bounds);
  list_.files.push_back({.file = std::move(found), .bounds = {all.begin(), all.end()}});
}

void SnapshotReader::add_deletes(const Json& file, FoundFile found, const Standing& standing) {
  const auto place = uint32_t(list_.deletes.size());
  DeleteFile& deletes = list_.deletes.emplace_back(std::move(found));
  const bool is_equality = file.at("content") == kEqualityDeletes;
  // Equality deletes apply only to older files, and the others to those of their own commit too.
  delete_sequences_.push_back(standing.sequence - (is_equality ? 1 : 0));
  for (const Json& id : is_equality ? file.at("equality_ids") : Json::array()) {
    const std::optional<Field> key = table_.column_with_id(id);
    if (!key || key->is_nested() || key->problem != nullptr)
      throw BadMetadata{"Equality deletes by a nested column are not supported", true};
    deletes.keys.push_back(*key);
  }
  if (is_equality && deletes.keys.empty()) throw BadMetadata{"An equality delete names no column"};
  const ListedBounds paths = column_bounds(file, kPathFieldId);
  if (!is_equality && paths.lower && paths.lower == paths.upper) {
    deletes_by_path_.emplace(list_.place_of(*paths.lower), place);
  } else {
    deletes_by_partition_.emplace(standing.partition, place);
  }
}

void SnapshotReader::read_manifest(const Manifest& manifest, Input& input) {
  const auto read_entries = [&](std::string_view bytes) {
    const std::vector<PartitionField> spec = table_.partition_fields(manifest.spec_id);
    const bool is_partitioned =
        std::ranges::any_of(spec, [](const PartitionField& field) { return field.transform != "void"; });
    for_each_avro_record(bytes, [&](const Json& entry) {
      if (entry.at("status") == kDeletedEntry) return;
      const Json& file = entry.at("data_file");
      const std::string format = file.at("file_format");
      if (pg_strcasecmp(format.c_str(), "parquet") != 0)
        throw BadMetadata{"Files in the format " + format + " are not supported", true};
      FoundFile found{list_.place_of(file.at("file_path").get<std::string>()), file.at("file_size_in_bytes")};
      Standing standing{number_or(member(entry, "sequence_number"), manifest.sequence),
                        is_partitioned ? std::to_string(manifest.spec_id) : ""};
      for (const Json& value : is_partitioned ? file.at("partition") : Json::array())
        Json::to_cbor(value, standing.partition);
      const int64_t content = number_or(member(file, "content"), kData);
      if (content < kData || content > kEqualityDeletes)
        throw BadMetadata{"Files of content " + std::to_string(content) + " are not supported", true};
      if (content != kData) return add_deletes(file, std::move(found), standing);
      add_data(file, std::move(found), spec);
      data_standings_.push_back(std::move(standing));
    });
  };
  with_contents(input, read_entries);
}

void SnapshotReader::assign_deletes() {
  for (size_t i = 0; !list_.deletes.empty() && i < list_.files.size(); ++i) {
    check_interrupts();
    const Standing& standing = data_standings_[i];
    const auto take = [&](const std::multimap<std::string, uint32_t>& deletes, const std::string& key) {
      for (auto [next, end] = deletes.equal_range(key); next != end; ++next) {
        if (delete_sequences_[next->second] >= standing.sequence) list_.files[i].deletes.push_back(next->second);
      }
    };
    take(deletes_by_path_, list_.files[i].file.path);
    take(deletes_by_partition_, "");
    if (!standing.partition.empty()) take(deletes_by_partition_, standing.partition);
  }
}

void SnapshotReader::read(const Json& snapshot) {
  constexpr size_t kOpenAtOnce = 8;
  if (!snapshot.contains("manifest-list"))
    throw BadMetadata{"A snapshot without a manifest list is not supported", true};
  with_contents(*open_unlisted(request_.access, list_.place_of(snapshot["manifest-list"].get<std::string>())),
                [this](std::string_view bytes) {
                  for_each_avro_record(bytes, [this](const Json& entry) { add_manifest(entry); });
                });
  // The list has the newest first.
  std::ranges::reverse(manifests_);
  std::deque<std::unique_ptr<Input>> inputs;
  for (size_t next = 0; next < manifests_.size(); ++next, inputs.pop_front()) {
    while (inputs.size() < kOpenAtOnce && next + inputs.size() < manifests_.size())
      inputs.push_back(request_.access.open(manifests_[next + inputs.size()].file));
    read_manifest(manifests_[next], *inputs.front());
  }
  assign_deletes();
}

// A table that has been copied or moved has its files beside its metadata, whatever that says.
void note_move(const std::string& metadata_path, const TableMetadata& table, FileList& list) {
  constexpr std::string_view kFolder = "/metadata/";
  const size_t root = metadata_path.rfind(kFolder);
  if (root == std::string::npos || root + kFolder.size() <= metadata_path.rfind('/') || table.snapshot() == nullptr)
    return;
  std::string written = list.place_of(table.location());
  if (written.ends_with('/')) written.pop_back();
  if (!list.place_of(table.snapshot()->value("manifest-list", "")).starts_with(written + std::string(kFolder))) return;
  list.written_root = written + '/';
  list.present_root = metadata_path.substr(0, root + 1);
}

}  // namespace

FileList read_iceberg(const IcebergRequest& request) {
  FileList list{.is_iceberg = true};
  with_contents(*open_unlisted(request.access, request.metadata_path), [&](std::string_view bytes) {
    const TableMetadata table(bytes, request.snapshot);
    list.columns = table.columns();
    list.name_mapping = table.name_mapping();
    note_move(request.metadata_path, table, list);
    const std::string rows = table.snapshot() == nullptr
                                 ? "0"
                                 : table.snapshot()->value("summary", Json::object()).value("total-records", "");
    std::from_chars(rows.data(), rows.data() + rows.size(), list.rows);
    if (!request.choose_columns) return;
    SnapshotReader reader(request, table, list);
    if (table.snapshot() != nullptr) reader.read(*table.snapshot());
  });
  return list;
}

}  // namespace colonnade::interchange
