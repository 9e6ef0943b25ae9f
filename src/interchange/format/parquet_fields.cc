#include "interchange/format/parquet_fields.h"

#include <arrow/io/memory.h>
#include <arrow/ipc/dictionary.h>
#include <arrow/ipc/reader.h>
#include <arrow/util/base64.h>
#include <arrow/util/key_value_metadata.h>

#include <algorithm>
#include <array>
#include <optional>

#include "interchange/data/temporal.h"
#include "interchange/format/arrow_bridge.h"
#include "interchange/format/wide_integers.h"

namespace colonnade::interchange {
namespace {

using parquet::arrow::SchemaField;

class WriterNotes {
 public:
  explicit WriterNotes(const parquet::FileMetaData& file) : file_(file) {}

  std::optional<std::string> find(std::string_view key) const {
    const auto& notes = file_.key_value_metadata();
    if (notes == nullptr || !notes->Contains(key)) return std::nullopt;
    return *notes->Get(key);
  }

  bool is_duckdb() const { return file_.created_by().starts_with("DuckDB"); }
  bool is_impala() const { return file_.created_by().starts_with("impala"); }
  bool is_spark() const { return find(kSparkSchema) || find(kSparkVersion); }
  // Spark 4.0 leaves them without an annotation.
  bool has_spark_variants() const { return find(kSparkSchema).value_or("").find(":\"variant\"") != std::string::npos; }

  // Spark left the Julian calendar in 3.0, and for INT96 in 3.1. Since then it says when it is told to use it.
  Calendar calendar_of(Kind kind, bool is_int96) const {
    const std::string version = find(kSparkVersion).value_or("1.");
    const bool is_old =
        version.starts_with("1.") || version.starts_with("2.") || (is_int96 && version.starts_with("3.0."));
    const bool is_marked =
        find(is_int96 ? "org.apache.spark.legacyINT96" : "org.apache.spark.legacyDateTime").has_value();
    const bool is_hives = find("writer.date.proleptic") == "false";
    if (!(is_spark() && is_old) && !is_marked && !is_hives) return Calendar::kGregorian;
    constexpr std::array kNamesOfUtc = {"UTC", "Etc/UTC", "GMT", "Etc/GMT", "Z", "+00:00"};
    const std::string zone = find(is_hives ? "writer.time.zone" : "org.apache.spark.timeZone").value_or("UTC");
    const bool is_utc = std::ranges::find(kNamesOfUtc, zone) != kNamesOfUtc.end();
    return kind == Kind::kDate || is_utc ? Calendar::kJulian : Calendar::kJulianInLocalTime;
  }

 private:
  static constexpr std::string_view kSparkSchema = "org.apache.spark.sql.parquet.row.metadata";
  static constexpr std::string_view kSparkVersion = "org.apache.spark.version";

  const parquet::FileMetaData& file_;
};

class Interpreter {
 public:
  explicit Interpreter(const ParquetSchema& schema) : schema_(schema), notes_(*schema.metadata) {}

  void interpret(Field& field, const SchemaField& source) const {
    if (source.is_leaf()) return interpret_leaf(field, source.column_index);
    for (size_t i = 0; i < std::min(field.children.size(), source.children.size()); ++i) {
      interpret(field.children[i], source.children[i]);
    }
    const Field* entry = field.kind == Kind::kList ? field.children.data() : nullptr;
    if (entry != nullptr && entry->name == kMapEntryName && entry->kind == Kind::kStruct &&
        entry->children.size() == 2) {
      field.kind = Kind::kMap;
    }
    if (is_variant(field, source)) {
      field.kind = Kind::kVariant;
      field.has_one_null = notes_.is_duckdb();
    }
  }

 private:
  const parquet::ColumnDescriptor& leaf_at(int index) const { return *schema_.metadata->schema()->Column(index); }

  void interpret_leaf(Field& field, int leaf) const {
    const parquet::LogicalType& type = *leaf_at(leaf).logical_type();
    if (field.kind == Kind::kBinary) {
      if (type.is_interval()) field.kind = Kind::kInterval;
      if (type.is_enum()) field.kind = Kind::kText;
      if (type.is_UUID()) field.kind = Kind::kUuid;
    }
    if (type.is_JSON()) field.kind = Kind::kJson;
    if (type.is_time()) field.is_utc = static_cast<const parquet::TimeLogicalType&>(type).is_adjusted_to_utc();
    const bool is_int96 = field.width == Int96::kWidth && schema_.is_int96.at(leaf);
    if (is_int96) {
      field.kind = Kind::kTimestamp;
      field.type_name = "int96";
      field.ticks_per_second = 1'000'000'000;
      field.zoned = notes_.is_spark();
      field.is_utc = !notes_.is_impala();  // Only that writes the local time.
    }
    if (field.kind == Kind::kDate || is_int96 || field.zoned) field.calendar = notes_.calendar_of(field.kind, is_int96);
  }

  bool is_variant(const Field& field, const SchemaField& source) const {
    if (!can_store_variant(field)) return false;
    const auto is_value = [](const Field& member) { return member.name == "value" && member.kind == Kind::kBinary; };
    if (field.children.size() == 2 && std::ranges::any_of(field.children, is_value) && notes_.has_spark_variants()) {
      return true;
    }
    const auto leaf = std::ranges::find_if(source.children, &SchemaField::is_leaf);
    return leaf != source.children.end() &&
           leaf_at(leaf->column_index).schema_node()->parent()->logical_type()->is_variant();
  }

  const ParquetSchema& schema_;
  WriterNotes notes_;
};

// Whether the writer had a type that Parquet lacks, and stored its values unchanged.
bool stands_for(const Field& field, const Field& stored) {
  if (field.width != stored.width) return false;
  switch (stored.kind) {
    case Kind::kBool:
    case Kind::kDuration: return field.kind == Kind::kSigned;
    case Kind::kJson: return field.kind == Kind::kText;
    case Kind::kText:
    case Kind::kUuid: return field.kind == Kind::kBinary;
    case Kind::kDecimal:
    case Kind::kUnsigned: return field.kind == Kind::kBinary && stored.type_name.ends_with("int128");
    case Kind::kVariant: return can_store_variant(field);
    default: return false;
  }
}

void apply_stored(std::vector<Field>& fields, const std::vector<Field>& stored_fields) {
  if (fields.size() != stored_fields.size()) return;
  for (size_t i = 0; i < fields.size(); ++i) {
    Field& field = fields[i];
    const Field& stored = stored_fields[i];
    field.sql_type = stored.sql_type;
    if (stands_for(field, stored)) {
      field.kind = stored.kind;
      field.type_name = stored.type_name;
      field.precision = stored.precision;
      field.ticks_per_second = stored.ticks_per_second;
    }
    if (field.kind == Kind::kTimestamp && field.is_utc && stored.kind == Kind::kTimestamp) {
      field.zoned = field.is_utc = stored.zoned;
    }
    apply_stored(field.children, stored.children);
  }
}

}  // namespace

std::vector<Field> take_stored_fields(parquet::FileMetaData& metadata) {
  constexpr std::string_view kKey = "ARROW:schema";
  const auto notes = std::const_pointer_cast<arrow::KeyValueMetadata>(metadata.key_value_metadata());
  std::string message = arrow::util::base64_decode(WriterNotes(metadata).find(kKey).value_or("")).ValueOr("");
  while (notes != nullptr && notes->Delete(kKey).ok()) continue;

  // A marker and a length come first. Old writers have no marker.
  const size_t prefix = (message.starts_with("\xff\xff\xff\xff") ? 2 : 1) * sizeof(int32_t);
  if (message.size() < prefix) return {};
  const WideIntegers wide(std::span<char>(message).subspan(prefix), WideIntegers::Holder::kMessage);
  arrow::io::BufferReader input(std::make_shared<arrow::Buffer>(message));
  arrow::ipc::DictionaryMemo dictionaries;
  const auto schema = arrow::ipc::ReadSchema(&input, &dictionaries);
  if (!schema.ok()) return {};
  std::vector<Field> fields = from_arrow(**schema);
  wide.restore(fields);
  return fields;
}

std::vector<Field> parquet_fields(const ParquetSchema& schema, const parquet::arrow::SchemaManifest& manifest,
                                  const std::vector<Field>& stored) {
  arrow::FieldVector columns;
  for (const SchemaField& column : manifest.schema_fields) columns.push_back(column.field);
  std::vector<Field> fields = from_arrow(arrow::Schema(std::move(columns)));
  const Interpreter interpreter(schema);
  for (size_t i = 0; i < fields.size(); ++i) {
    if (schema.problems[i] != nullptr) fields[i] = {.name = fields[i].name, .problem = schema.problems[i]};
    if (fields[i].problem == nullptr) interpreter.interpret(fields[i], manifest.schema_fields[i]);
  }
  apply_stored(fields, stored);
  return fields;
}

}  // namespace colonnade::interchange
