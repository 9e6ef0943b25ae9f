// Between Arrow's schemas and arrays and those of data/.
#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <span>
#include <vector>

#include "interchange/data/array.h"
#include "interchange/data/array_buffer.h"
#include "interchange/data/field.h"

namespace colonnade::interchange {

// A column that nests too deeply gets a `problem`.
std::vector<Field> from_arrow(const arrow::Schema& schema);
// Points into the data's buffers. The data must have passed Arrow's Validate().
Array from_arrow(const arrow::ArrayData& data);

std::shared_ptr<arrow::Schema> to_arrow(std::span<const Field> fields);
// Points into the columns' buffers.
std::shared_ptr<arrow::RecordBatch> to_arrow(const std::shared_ptr<arrow::Schema>& schema,
                                             std::span<const ArrayBuffer> columns);

// The error for a column that nests too deeply.
Error too_deep(const std::string& column);
// Whether a struct has the members in which a variant is stored.
bool can_store_variant(const Field& field);

}  // namespace colonnade::interchange
