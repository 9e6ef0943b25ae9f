#include "interchange/format/parquet_schema.h"

#include <parquet/arrow/schema.h>
#include <parquet/exception.h>

#include <algorithm>
#include <optional>

#include "interchange/data/describe.h"
#include "interchange/data/temporal.h"
#include "interchange/format/arrow_bridge.h"
#include "pg/boundary.h"

namespace colonnade::interchange {
namespace {

enum PhysicalType : uint8_t { kBoolean = 0, kInt96 = 3, kFixedBytes = 7 };
enum Repetition : uint8_t { kRequired, kOptional, kRepeated };
enum ConvertedType : uint8_t { kMap = 1, kMapKeyValue, kList };
constexpr int16_t kLogicalMap = 2;

struct Column {
  std::vector<SchemaElement> elements;
  size_t depth = 0;  // The most groups around any leaf.
  std::shared_ptr<const Error> problem;
};

// Takes one column off the front of `rest`. Nothing if that ends first.
std::optional<Column> take_column(std::span<const SchemaElement>& rest) {
  Column column;
  std::vector<int32_t> children_left;  // For each group that is open.
  do {
    if (rest.empty()) return std::nullopt;
    const SchemaElement& element = column.elements.emplace_back(rest.front());
    rest = rest.subspan(1);
    if (!children_left.empty()) --children_left.back();
    if (element.children > 0) children_left.push_back(element.children);
    column.depth = std::max(column.depth, children_left.size());
    while (!children_left.empty() && children_left.back() == 0) children_left.pop_back();
  } while (!children_left.empty());
  return column;
}

// The format requires keys, but Trino and Athena have written such maps.
bool is_map_with_optional_keys(std::span<const SchemaElement> from) {
  const SchemaElement& map = from[0];
  const bool is_map =
      map.logical_type == kLogicalMap || map.converted_type == kMap || map.converted_type == kMapKeyValue;
  return is_map && map.children == 1 && from[1].repetition == kRepeated && from[1].children == 2 &&
         from[2].repetition == kOptional;
}

void respell_for_libparquet(std::span<SchemaElement> elements) {
  for (size_t i = 0; i < elements.size(); ++i) {
    SchemaElement& element = elements[i];
    if (element.is_leaf() && element.physical_type == kInt96) {
      element = {.name = element.name,
                 .physical_type = kFixedBytes,
                 .type_length = Int96::kWidth,
                 .repetition = element.repetition};
    } else if (is_map_with_optional_keys(elements.subspan(i))) {
      element = {.name = element.name, .repetition = element.repetition, .converted_type = kList, .children = 1};
      elements[i + 1] = {.name = kMapEntryName, .repetition = kRepeated, .children = 2};
    }
  }
}

// Its stand-in has as many leaves, so that those of later columns keep their numbers.
void give_up_on(Column& column, Error problem) {
  const auto leaves = static_cast<int32_t>(std::ranges::count_if(column.elements, &SchemaElement::is_leaf));
  const SchemaElement group{.name = column.elements[0].name, .repetition = kOptional, .children = leaves};
  column.elements.assign(1 + leaves, {.name = "unread", .physical_type = kBoolean, .repetition = kOptional});
  column.elements[0] = group;
  column.problem = std::make_shared<Error>(std::move(problem));
}

Error unsupported(const Column& column, const std::string& cause) {
  return {.code = ERRCODE_FEATURE_NOT_SUPPORTED,
          .message = "column \"" + printable(column.elements[0].name) + "\" has a type that cannot be read",
          .detail = cause,
          .hint = "Name the other columns in a column list."};
}

std::vector<SchemaElement> schema_of(std::span<const Column> columns) {
  std::vector<SchemaElement> schema = {{.name = "schema", .children = static_cast<int32_t>(columns.size())}};
  for (const Column& column : columns) schema.insert(schema.end(), column.elements.begin(), column.elements.end());
  return schema;
}

std::shared_ptr<parquet::FileMetaData> decode(const std::string& footer) {
  auto size = static_cast<uint32_t>(footer.size());
  return parquet::FileMetaData::Make(footer.data(), &size);
}

arrow::Status try_with_libparquet(std::span<const Column> columns) try {
  std::shared_ptr<arrow::Schema> converted;
  const auto metadata = decode(footer_of_only(schema_of(columns)));
  return parquet::arrow::FromParquetSchema(metadata->schema(), plain_array_properties(), &converted);
} catch (const parquet::ParquetException& error) {
  return arrow::Status::Invalid(error.what());
}

void prepare(Column& column) {
  const auto is_empty_group = [](const SchemaElement& element) { return element.children <= 0 && !element.is_leaf(); };
  if (column.depth > 2 * kMaxNesting) {  // A list or a map takes two groups.
    give_up_on(column, too_deep(std::string(column.elements[0].name)));
  } else if (std::ranges::any_of(column.elements, is_empty_group)) {
    give_up_on(column, unsupported(column, "It has a group without members."));
  } else {
    respell_for_libparquet(column.elements);
  }
}

}  // namespace

ParquetSchema read_parquet_schema(const Footer& footer, ArrowSource& source) {
  if (footer.schema.empty()) source.throw_damaged("Its schema is empty.");
  ParquetSchema schema;
  std::span rest = std::span(footer.schema).subspan(1);
  for (const SchemaElement& element : rest) {
    if (element.is_leaf()) schema.is_int96.push_back(element.physical_type == kInt96);
  }

  std::vector<Column> columns;
  while (std::ssize(columns) < footer.schema[0].children) {
    std::optional<Column> column = take_column(rest);
    if (!column) source.throw_damaged("Its schema ends too soon.");
    prepare(columns.emplace_back(std::move(*column)));
  }
  if (!rest.empty()) source.throw_damaged("Its schema has elements that belong to no column.");

  const bool all_are_known = try_with_libparquet(columns).ok();
  for (Column& column : columns) {
    const arrow::Status status = all_are_known ? arrow::Status::OK() : try_with_libparquet({&column, 1});
    if (!status.ok()) give_up_on(column, unsupported(column, sentence(status)));
    schema.problems.push_back(column.problem);
  }
  schema.metadata = decode(footer_with_schema(footer, schema_of(columns)));
  return schema;
}

parquet::ArrowReaderProperties plain_array_properties() {
  parquet::ArrowReaderProperties arrays(false);
  arrays.set_pre_buffer(false);
  arrays.set_arrow_extensions_enabled(false);
  return arrays;
}

}  // namespace colonnade::interchange
