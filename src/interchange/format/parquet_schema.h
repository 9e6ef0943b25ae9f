// Turns a footer into metadata from which libparquet can read as many of the columns as possible.
#pragma once

#include <parquet/metadata.h>
#include <parquet/properties.h>

#include <memory>
#include <string_view>
#include <vector>

#include "interchange/data/field.h"
#include "interchange/format/arrow_streams.h"
#include "interchange/format/parquet_footer.h"

namespace colonnade::interchange {

// A map whose keys may be NULL is shown to libparquet as a list of structs with this name.
inline constexpr std::string_view kMapEntryName = "colonnade:map_entry";

struct ParquetSchema {
  std::shared_ptr<parquet::FileMetaData> metadata;
  // For each column, why it cannot be read, or null. The metadata has a stand-in for such a column.
  std::vector<std::shared_ptr<const Error>> problems;
  // For each leaf. The metadata calls these 12 plain bytes, since libparquet would drop either nanoseconds or years.
  std::vector<bool> is_int96;
};

ParquetSchema read_parquet_schema(const Footer& footer, ArrowSource& source);

// Arrays then follow the physical types, and their meaning is left to parquet_fields().
parquet::ArrowReaderProperties plain_array_properties();

}  // namespace colonnade::interchange
