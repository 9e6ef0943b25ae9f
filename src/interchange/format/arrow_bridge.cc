#include "interchange/format/arrow_bridge.h"

#include <arrow/array/data.h>
#include <arrow/buffer.h>
#include <arrow/extension/json.h>
#include <arrow/extension/uuid.h>
#include <arrow/extension_type.h>
#include <arrow/memory_pool.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <arrow/util/bitmap_builders.h>
#include <arrow/util/key_value_metadata.h>

#include <algorithm>
#include <array>
#include <new>
#include <optional>
#include <set>

#include "interchange/data/describe.h"
#include "pg/boundary.h"

namespace colonnade::interchange {
namespace {

using arrow::Type;

// In a field's metadata.
constexpr const char* kSqlTypeKey = "colonnade:sql_type";
constexpr const char* kExtensionKey = "ARROW:extension:name";

template <class T>
const T& as(const arrow::DataType& type) {
  return static_cast<const T&>(type);
}

const arrow::DataType& storage_of(const arrow::DataType* type) {
  while (type->id() == Type::EXTENSION) type = as<arrow::ExtensionType>(*type).storage_type().get();
  return *type;
}

// The type inside one that is only a matter of layout. Null for any other.
const arrow::DataType* wrapped_by(const arrow::DataType& type) {
  if (type.id() == Type::DICTIONARY) return as<arrow::DictionaryType>(type).value_type().get();
  if (type.id() == Type::RUN_END_ENCODED) return as<arrow::RunEndEncodedType>(type).value_type().get();
  if (type.id() == Type::EXTENSION) return as<arrow::ExtensionType>(type).storage_type().get();
  return nullptr;
}

Kind kind_of(const arrow::DataType& type) {
  const Type::type id = type.id();
  if (id == Type::NA) return Kind::kNull;
  if (id == Type::BOOL) return Kind::kBool;
  if (arrow::is_integer(id)) return arrow::is_signed_integer(id) ? Kind::kSigned : Kind::kUnsigned;
  if (arrow::is_floating(id)) return Kind::kFloat;
  if (arrow::is_decimal(id)) return Kind::kDecimal;
  if (arrow::is_string(id) || id == Type::STRING_VIEW) return Kind::kText;
  if (arrow::is_binary(id) || id == Type::BINARY_VIEW || id == Type::FIXED_SIZE_BINARY) return Kind::kBinary;
  if (arrow::is_date(id)) return Kind::kDate;
  if (arrow::is_time(id)) return Kind::kTime;
  if (id == Type::TIMESTAMP) return Kind::kTimestamp;
  if (id == Type::DURATION) return Kind::kDuration;
  if (arrow::is_interval(id)) return Kind::kInterval;
  if (id == Type::MAP) return Kind::kMap;
  if (arrow::is_list(id) || arrow::is_list_view(id)) return Kind::kList;
  if (id == Type::STRUCT) return Kind::kStruct;
  if (arrow::is_union(id)) return Kind::kUnion;
  throw Error{.code = ERRCODE_FEATURE_NOT_SUPPORTED, .message = "Arrow type " + type.name() + " is not supported"};
}

int64_t ticks_per_second(arrow::TimeUnit::type unit) {
  constexpr std::array<int64_t, 4> kTicks = {1, 1'000, 1'000'000, 1'000'000'000};
  return kTicks.at(unit);
}

void set_parameters(Field& field, const arrow::DataType& type) {
  field.width = std::max(type.byte_width(), 0);
  if (field.kind == Kind::kDecimal) {
    field.precision = as<arrow::DecimalType>(type).precision();
    field.scale = as<arrow::DecimalType>(type).scale();
  } else if (field.kind == Kind::kTimestamp) {
    field.ticks_per_second = ticks_per_second(as<arrow::TimestampType>(type).unit());
    field.zoned = !as<arrow::TimestampType>(type).timezone().empty();
  } else if (field.kind == Kind::kTime) {
    field.ticks_per_second = ticks_per_second(as<arrow::TimeType>(type).unit());
  } else if (field.kind == Kind::kDuration) {
    field.ticks_per_second = ticks_per_second(as<arrow::DurationType>(type).unit());
  }
}

// Any other extension type is read as the type that stores it.
void apply_extension(Field& field, const std::string& extension) {
  if (extension == "arrow.json" && field.kind == Kind::kText) field.kind = Kind::kJson;
  if (extension == "arrow.uuid" && field.kind == Kind::kBinary && field.width == 16) field.kind = Kind::kUuid;
  if (extension == "arrow.bool8" && field.kind == Kind::kSigned) field.kind = Kind::kBool;
  if (extension.ends_with("parquet.variant") && can_store_variant(field)) field.kind = Kind::kVariant;
}

bool names_tell_apart(const std::vector<Field>& members) {
  std::set<std::string_view> names;
  for (const Field& member : members) names.insert(member.name);
  return names.size() == members.size() && !(names.size() == 1 && names.contains(""));
}

// Nothing if it nests too deeply.
std::optional<Field> from_arrow(const arrow::Field& source, int depth) {
  if (depth > kMaxNesting) return std::nullopt;
  const arrow::DataType* type = source.type().get();
  // libarrow leaves the name of an extension that it doesn't know in the metadata.
  std::string extension = source.metadata() != nullptr ? source.metadata()->Get(kExtensionKey).ValueOr("") : "";
  for (; wrapped_by(*type) != nullptr; type = wrapped_by(*type)) {
    if (type->id() == Type::EXTENSION) extension = as<arrow::ExtensionType>(*type).extension_name();
  }
  Field field{.name = source.name(), .kind = kind_of(*type), .nullable = source.nullable()};
  set_parameters(field, *type);
  for (const auto& child : type->fields()) {
    std::optional<Field> converted = from_arrow(*child, depth + 1);
    if (!converted) return std::nullopt;
    field.children.push_back(std::move(*converted));
  }
  apply_extension(field, extension);
  field.is_tuple = field.kind == Kind::kStruct && !names_tell_apart(field.children);
  field.type_name = printable(type->ToString());
  if (source.metadata() != nullptr) field.sql_type = source.metadata()->Get(kSqlTypeKey).ValueOr("");
  return field;
}

// pandas stores the index of a frame that has been filtered or sorted, though it only holds the old row numbers.
bool numbers_rows_for_pandas(const Field& column) {
  const bool is_unnamed_index = column.name.starts_with("__index_level_") || column.name == "__null_dask_index__";
  return is_unnamed_index && (column.kind == Kind::kSigned || column.kind == Kind::kUnsigned);
}

struct Shape {
  ArrayLayout layout;
  int width = 0;
};

Shape shape_of(const arrow::DataType& type) {
  switch (type.id()) {
    case Type::NA: return {ArrayLayout::kNull};
    case Type::BOOL: return {ArrayLayout::kBits};
    case Type::STRING:
    case Type::BINARY: return {ArrayLayout::kOffsets, 4};
    case Type::LARGE_STRING:
    case Type::LARGE_BINARY: return {ArrayLayout::kOffsets, 8};
    case Type::STRING_VIEW:
    case Type::BINARY_VIEW: return {ArrayLayout::kViews};
    case Type::LIST:
    case Type::MAP: return {ArrayLayout::kLists, 4};
    case Type::LARGE_LIST: return {ArrayLayout::kLists, 8};
    case Type::LIST_VIEW: return {ArrayLayout::kListViews, 4};
    case Type::LARGE_LIST_VIEW: return {ArrayLayout::kListViews, 8};
    case Type::FIXED_SIZE_LIST: return {ArrayLayout::kFixedLists, as<arrow::FixedSizeListType>(type).list_size()};
    case Type::STRUCT: return {ArrayLayout::kStruct};
    case Type::DICTIONARY: return {ArrayLayout::kDictionary, type.byte_width()};
    case Type::RUN_END_ENCODED: return {ArrayLayout::kRuns};
    case Type::SPARSE_UNION: return {ArrayLayout::kSparseUnion, 1};
    case Type::DENSE_UNION: return {ArrayLayout::kDenseUnion, 1};
    default: return {ArrayLayout::kFixed, type.byte_width()};
  }
}

const uint8_t* buffer_of(const arrow::ArrayData& data, size_t index) {
  return index < data.buffers.size() && data.buffers[index] != nullptr ? data.buffers[index]->data() : nullptr;
}

std::shared_ptr<arrow::Field> to_arrow(const Field& field);

std::shared_ptr<arrow::DataType> arrow_type(const Field& field) {
  arrow::FieldVector children;
  for (const Field& child : field.children) children.push_back(to_arrow(child));
  switch (field.kind) {
    case Kind::kBool: return arrow::boolean();
    case Kind::kSigned:
      if (field.width == 2) return arrow::int16();
      return field.width == 4 ? arrow::int32() : arrow::int64();
    case Kind::kUnsigned: return arrow::uint32();
    case Kind::kFloat: return field.width == 4 ? arrow::float32() : arrow::float64();
    case Kind::kDecimal:
      return (field.width == 16 ? arrow::decimal128 : arrow::decimal256)(field.precision, field.scale);
    case Kind::kText: return arrow::utf8();
    case Kind::kJson: return arrow::extension::json();
    case Kind::kBinary: return arrow::binary();
    case Kind::kUuid: return arrow::extension::uuid();
    case Kind::kDate: return arrow::date32();
    case Kind::kTime: return arrow::time64(arrow::TimeUnit::MICRO);
    case Kind::kTimestamp: return arrow::timestamp(arrow::TimeUnit::MICRO, field.zoned ? "UTC" : "");
    case Kind::kDuration: return arrow::duration(arrow::TimeUnit::MICRO);
    case Kind::kInterval: return arrow::month_day_nano_interval();
    case Kind::kList: return arrow::list(children[0]);
    case Kind::kStruct: return arrow::struct_(children);
    default: throw std::logic_error("no SQL type is exported as this kind");
  }
}

std::shared_ptr<arrow::Field> to_arrow(const Field& field) {
  const auto metadata = field.sql_type.empty() ? nullptr : arrow::key_value_metadata({kSqlTypeKey}, {field.sql_type});
  return arrow::field(field.name, arrow_type(field), field.nullable, metadata);
}

std::shared_ptr<arrow::Buffer> packed(std::span<const uint8_t> bytes) {
  auto bits = arrow::internal::BytesToBits(bytes, arrow::system_memory_pool());
  if (!bits.ok()) throw std::bad_alloc();
  return *bits;
}

template <class T>
std::shared_ptr<arrow::Buffer> wrapped(std::span<const T> values) {
  static constexpr T kNothing{};  // Arrow wants an address even for no bytes.
  return arrow::Buffer::Wrap(values.empty() ? &kNothing : values.data(), values.size());
}

std::shared_ptr<arrow::ArrayData> to_arrow(const std::shared_ptr<arrow::DataType>& type, const ArrayBuffer& column) {
  const bool has_nulls = std::memchr(column.valid().data(), 0, column.valid().size()) != nullptr;
  arrow::BufferVector buffers = {has_nulls ? packed(column.valid()) : nullptr};
  if (!column.offsets().empty()) buffers.push_back(wrapped(column.offsets()));
  if (column.children().empty()) {
    buffers.push_back(type->id() == Type::BOOL ? packed(column.values()) : wrapped(column.values()));
  }
  auto data = arrow::ArrayData::Make(type, column.length(), buffers, has_nulls ? arrow::kUnknownNullCount : 0);
  for (int i = 0; i < type->num_fields(); ++i) {
    data->child_data.push_back(to_arrow(type->field(i)->type(), column.children()[i]));
  }
  return data;
}

}  // namespace

std::vector<Field> from_arrow(const arrow::Schema& schema) {
  std::vector<Field> fields;
  for (const auto& column : schema.fields()) {
    std::optional<Field> field = from_arrow(*column, 0);
    if (!field) field = {.name = column->name(), .problem = std::make_shared<Error>(too_deep(column->name()))};
    field->is_dispensable = numbers_rows_for_pandas(*field);
    fields.push_back(std::move(*field));
  }
  return fields;
}

Array from_arrow(const arrow::ArrayData& data) {
  const arrow::DataType& type = storage_of(data.type.get());
  const auto [layout, width] = shape_of(type);
  const auto& integer = layout == ArrayLayout::kDictionary ? *as<arrow::DictionaryType>(type).index_type() : type;
  Array array{.layout = layout,
              .width = width,
              .is_unsigned = arrow::is_unsigned_integer(integer.id()),
              .length = data.length,
              .offset = data.offset,
              .validity = data.null_count == 0 ? nullptr : buffer_of(data, 0),
              .values = buffer_of(data, 1),
              .extra = buffer_of(data, 2)};
  if (layout == ArrayLayout::kOffsets || layout == ArrayLayout::kViews) {
    for (const auto& heap : std::span(data.buffers).subspan(2)) {
      array.heaps.push_back(heap != nullptr ? std::string_view(*heap) : std::string_view());
    }
  }
  for (const auto& child : data.child_data) array.children.push_back(from_arrow(*child));
  if (layout == ArrayLayout::kDictionary) array.children.push_back(from_arrow(*data.dictionary));
  if (arrow::is_union(type.id())) array.child_of_code = as<arrow::UnionType>(type).child_ids();
  return array;
}

std::shared_ptr<arrow::Schema> to_arrow(std::span<const Field> fields) {
  arrow::FieldVector converted;
  for (const Field& field : fields) converted.push_back(to_arrow(field));
  return arrow::schema(std::move(converted));
}

std::shared_ptr<arrow::RecordBatch> to_arrow(const std::shared_ptr<arrow::Schema>& schema,
                                             std::span<const ArrayBuffer> columns) {
  arrow::ArrayDataVector arrays;
  arrays.reserve(columns.size());
  for (int i = 0; i < schema->num_fields(); ++i) arrays.push_back(to_arrow(schema->field(i)->type(), columns[i]));
  return arrow::RecordBatch::Make(schema, columns[0].length(), std::move(arrays));
}

Error too_deep(const std::string& column) {
  return {.code = ERRCODE_PROGRAM_LIMIT_EXCEEDED,
          .message = "the types of column \"" + printable(column) + "\" are nested too deeply",
          .detail = "The limit is " + std::to_string(kMaxNesting) + " levels."};
}

bool can_store_variant(const Field& field) {
  const auto is_metadata = [](const Field& member) {
    return member.name == "metadata" && member.kind == Kind::kBinary;
  };
  return field.kind == Kind::kStruct && std::ranges::any_of(field.children, is_metadata);
}

}  // namespace colonnade::interchange
