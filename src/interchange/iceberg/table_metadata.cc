#include "interchange/iceberg/table_metadata.h"

#include <charconv>

#include "interchange/data/describe.h"
#include "pg/boundary.h"

namespace colonnade::interchange {
namespace {

const Json* find_with(const Json& table, const char* list, const char* key, const Json& value) {
  if (!table.contains(list)) return nullptr;
  const auto found = std::ranges::find_if(table[list], [&](const Json& member) { return member.at(key) == value; });
  return found == table[list].end() ? nullptr : &*found;
}

Field primitive(const std::string& type) {
  static const std::map<std::string, Field> plain = {
      {"boolean", {.kind = Kind::kBool}},
      {"int", {.kind = Kind::kSigned, .width = 4}},
      {"long", {.kind = Kind::kSigned, .width = 8}},
      {"float", {.kind = Kind::kFloat, .width = 4}},
      {"double", {.kind = Kind::kFloat, .width = 8}},
      {"date", {.kind = Kind::kDate, .width = 4}},
      {"time", {.kind = Kind::kTime, .width = 8, .ticks_per_second = USECS_PER_SEC}},
      {"timestamp", {.kind = Kind::kTimestamp, .width = 8, .ticks_per_second = USECS_PER_SEC}},
      {"timestamptz", {.kind = Kind::kTimestamp, .width = 8, .ticks_per_second = USECS_PER_SEC, .zoned = true}},
      {"string", {.kind = Kind::kText}},
      {"uuid", {.kind = Kind::kUuid, .width = 16}},
      {"binary", {.kind = Kind::kBinary}}};
  if (plain.contains(type)) return plain.at(type);
  if (type.starts_with("fixed[")) return plain.at("binary");
  Field decimal{.kind = Kind::kDecimal, .width = 16};
  if (type.starts_with("decimal(")) {
    const char* end = type.data() + type.size();
    std::from_chars(type.data() + std::strlen("decimal("), end, decimal.precision);
    std::from_chars(type.data() + std::min(type.find_first_not_of(", ", type.find(',')), type.size()), end,
                    decimal.scale);
  }
  if (decimal.precision > 0 && decimal.precision <= 38 && decimal.scale >= 0 && decimal.scale <= 38) return decimal;
  throw Error{.code = ERRCODE_FEATURE_NOT_SUPPORTED,
              .message = "Iceberg's type \"" + printable(type) + "\" is not supported"};
}

Field field_of(const Json& type, std::string name, int id, int depth) {
  if (depth > kMaxNesting) throw BadMetadata{"Its types nest too deeply", true};
  const std::string kind = type.is_string() ? type : type.at("type");
  const auto child = [&](const std::string& role) {
    return field_of(type.at(role), role, type.at(role + "-id"), depth + 1);
  };
  Field field =
      kind == "list" ? Field{.kind = Kind::kList, .children = {child("element")}}
      : kind == "map"
          ? Field{.kind = Kind::kMap, .children = {{.kind = Kind::kStruct, .children = {child("key"), child("value")}}}}
      : kind == "struct" ? Field{.kind = Kind::kStruct}
                         : primitive(kind);
  if (field.kind == Kind::kStruct) {
    for (const Json& member : type.at("fields"))
      field.children.push_back(field_of(member.at("type"), member.at("name"), member.at("id"), depth + 1));
  }
  field.name = std::move(name);
  field.id = id;
  field.type_name = kind;
  return field;
}

constexpr size_t kMostMappedNames = 1 << 16;

size_t count_of(std::span<const MappedName> names) {
  size_t count = names.size();
  for (const MappedName& name : names) count += count_of(name.members);
  return count;
}

std::vector<MappedName> names_in(const Json& mapping) {
  std::vector<MappedName> names;
  for (const Json& field : mapping) {
    check_interrupts();
    const std::vector<MappedName> members = names_in(field.value("fields", Json::array()));
    // Each name of each level would copy all that is below it.
    if (!members.empty() && field.at("names").size() * count_of(members) > kMostMappedNames)
      throw BadMetadata{"Its name mapping is too large", true};
    for (const Json& name : field.at("names")) names.push_back({name, field.value("field-id", 0), members});
  }
  return names;
}

// The other columns can still be read.
Field column_of(const Json& column) try {
  if (!column.value("initial-default", Json()).is_null())
    throw Error{.code = ERRCODE_FEATURE_NOT_SUPPORTED, .message = "Iceberg's initial defaults are not supported"};
  return field_of(column.at("type"), column.at("name"), column.at("id"), 0);
} catch (const Error& problem) {
  return {.name = column.at("name"), .id = column.at("id"), .problem = std::make_shared<Error>(problem)};
}

}  // namespace

TableMetadata::TableMetadata(std::string_view bytes, const std::string& snapshot)
    : table_(parse_json(bytes.starts_with("\x1f\x8b") ? gunzip(bytes) : std::string(bytes))) {
  const int version = table_.at("format-version");
  if (version != 1 && version != 2)
    throw BadMetadata{"Iceberg's format version " + std::to_string(version) + " is not supported", true};
  schema_ = table_.contains("current-schema-id")
                ? find_with(table_, "schemas", "schema-id", table_["current-schema-id"])
                : &table_.at("schema");
  choose_snapshot(snapshot);
  if (schema_ == nullptr) throw BadMetadata{"It lacks the schema that it names"};
}

// A branch has the table's schema, and a tag that of its own time.
void TableMetadata::choose_snapshot(const std::string& name) {
  const Json reference = table_.value("refs", Json::object()).value(name, Json::object());
  Json id = name.empty() || name == "main" ? table_.value("current-snapshot-id", Json())
                                           : reference.value("snapshot-id", Json());
  if (name.empty() && (id.is_null() || id == -1)) return;
  int64_t number = 0;
  if (id.is_null() && std::from_chars(name.data(), name.data() + name.size(), number).ptr == name.data() + name.size())
    id = number;
  snapshot_ = find_with(table_, "snapshots", "snapshot-id", id);
  if (snapshot_ == nullptr && name.empty()) throw BadMetadata{"It lacks its current snapshot"};
  if (snapshot_ == nullptr)
    throw Error{.code = ERRCODE_UNDEFINED_OBJECT,
                .message = "the Iceberg table has no snapshot \"" + printable(name) + '"'};
  const bool is_branch = name.empty() || name == "main" || reference.value("type", "") == "branch";
  if (!is_branch && snapshot_->contains("schema-id"))
    schema_ = find_with(table_, "schemas", "schema-id", snapshot_->at("schema-id"));
}

std::vector<Field> TableMetadata::columns() const {
  std::vector<Field> columns;
  for (const Json& column : schema_->at("fields")) columns.push_back(column_of(column));
  return columns;
}

std::optional<Field> TableMetadata::column_with_id(int id) const {
  const Json* found = find_with(*schema_, "fields", "id", id);
  for (size_t left = table_.contains("schemas") ? table_["schemas"].size() : 0; found == nullptr && left > 0; --left)
    found = find_with(table_["schemas"].at(left - 1), "fields", "id", id);
  return found != nullptr ? std::optional(column_of(*found)) : std::nullopt;
}

std::vector<MappedName> TableMetadata::name_mapping() const {
  return names_in(parse_json(table_.value("properties", Json::object()).value("schema.name-mapping.default", "[]")));
}

std::vector<PartitionField> TableMetadata::partition_fields(int spec_id) const {
  const Json* spec = find_with(table_, "partition-specs", "spec-id", spec_id);
  std::vector<PartitionField> fields;
  for (const Json& field : spec != nullptr ? spec->at("fields") : table_.at("partition-spec"))
    fields.push_back({field.at("source-id"), field.at("transform")});
  return fields;
}

}  // namespace colonnade::interchange
