// What a Parquet file's columns mean, by their annotations and by the notes that writers leave in the footer.
#pragma once

#include <parquet/arrow/schema.h>

#include <vector>

#include "interchange/data/field.h"
#include "interchange/format/parquet_schema.h"

namespace colonnade::interchange {

// Takes the Arrow schema, which many writers store, out of the metadata. libparquet would rebuild the arrays that the
// writer had, and fails where it can't. Empty if there is none, or it cannot be parsed.
std::vector<Field> take_stored_fields(parquet::FileMetaData& metadata);

std::vector<Field> parquet_fields(const ParquetSchema& schema, const parquet::arrow::SchemaManifest& manifest,
                                  const std::vector<Field>& stored);

}  // namespace colonnade::interchange
