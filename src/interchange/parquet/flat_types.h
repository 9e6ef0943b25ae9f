#pragma once

#include "interchange/parquet/metadata.h"
#include "interchange/parquet/thrift.h"

namespace colonnade::interchange {

// A node of a Parquet schema, and what its annotations mean.
struct SchemaNode {
  Field field;
  ParquetColumn column;  // Without its leaves.
  int32_t children = 0;
  bool is_leaf = false;
};

SchemaNode read_schema_node(thrift::Reader& in);

}  // namespace colonnade::interchange
