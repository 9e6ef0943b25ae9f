#include "interchange/format/parquet_fields.h"

#include <arrow/io/memory.h>
#include <arrow/ipc/dictionary.h>
#include <arrow/ipc/reader.h>
#include <arrow/util/base64.h>
#include <arrow/util/key_value_metadata.h>

#include <algorithm>
#include <charconv>

#include "interchange/data/temporal.h"
#include "interchange/format/arrow_bridge.h"
#include "interchange/format/wide_integers.h"
#include "interchange/parquet/writer_notes.h"

namespace colonnade::interchange {
namespace {

using parquet::arrow::SchemaField;

WriterNotes notes_of(const parquet::FileMetaData& file) {
  WriterNotes notes;
  notes.set_writer(file.created_by());
  const auto& pairs = file.key_value_metadata();
  for (int64_t i = 0; pairs != nullptr && i < pairs->size(); ++i) notes.add(pairs->key(i), pairs->value(i));
  return notes;
}

int id_of(const arrow::Field& field) {
  const std::string text = field.metadata() != nullptr ? field.metadata()->Get("PARQUET:field_id").ValueOr("") : "";
  int id = 0;
  std::from_chars(text.data(), text.data() + text.size(), id);
  return std::max(id, 0);
}

class Interpreter {
 public:
  explicit Interpreter(const ParquetSchema& schema) : schema_(schema), notes_(notes_of(*schema.metadata)) {}

  void interpret(Field& field, const SchemaField& source) const {
    field.id = id_of(*source.field);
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
    if (is_int96) notes_.describe_int96(field);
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
  const auto notes = std::const_pointer_cast<arrow::KeyValueMetadata>(metadata.key_value_metadata());
  std::string message = arrow::util::base64_decode(notes_of(metadata).find(kArrowSchemaNote).value_or("")).ValueOr("");
  while (notes != nullptr && notes->Delete(kArrowSchemaNote).ok()) continue;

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
