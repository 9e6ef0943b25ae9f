// A look at a Parquet footer before libparquet gets it. That recurses once for each level of the schema, which could
// overflow the stack, decodes the footer outside of any memory pool, and refuses a whole file for one odd column.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace colonnade::interchange {

// A group or a leaf. The numbers are those of Parquet's enums.
struct SchemaElement {
  std::string_view encoded;  // All of it, as the footer has it. Empty in one that we have made.
  std::string_view name;
  std::optional<int32_t> physical_type;
  std::optional<int32_t> type_length;
  std::optional<int32_t> repetition;
  std::optional<int32_t> converted_type;
  int32_t children = 0;
  int16_t logical_type = 0;  // Which member of the union is set.

  bool is_leaf() const { return children == 0 && physical_type.has_value(); }
};

// It points into the footer's bytes.
struct Footer {
  std::string_view before_schema;
  std::vector<SchemaElement> schema;  // Depth first, from the root. Incomplete if there are too many entries.
  std::string_view after_schema;
  size_t entries = 0;  // Mostly elements of the schema, row groups and their column chunks.
};

// Nothing if the footer is malformed.
std::optional<Footer> parse_footer(std::string_view bytes, size_t most_entries);

std::string footer_with_schema(const Footer& footer, std::span<const SchemaElement> schema);
// Of a file without rows.
std::string footer_of_only(std::span<const SchemaElement> schema);

}  // namespace colonnade::interchange
