#include "interchange/export/collector.h"

#include "interchange/export/append_datum.h"
#include "interchange_loader/interchange_library.h"
#include "pg/boundary.h"

namespace colonnade::interchange {
namespace {

constexpr uint32_t kBatchRows = 64 * 1024;

size_t batch_bytes() { return std::min(int64_t{16} << 20, interchange_loader::file_memory_limit() / 16); }

MemoryContext new_row_memory() {
  return AllocSetContextCreate(CurrentMemoryContext, "colonnade exported rows", ALLOCSET_DEFAULT_SIZES);
}

}  // namespace

std::vector<Field> fields_for(std::span<const ExportColumn> columns) {
  std::vector<Field> fields;
  for (const ExportColumn& column : columns)
    fields.push_back(field_for(column.attribute, column.name, column.mapping, column.nullable));
  return fields;
}

Collector::Collector(std::span<const ExportColumn> columns) : columns_(columns), row_memory_(pg_call(new_row_memory)) {
  for (const Field& field : fields_for(columns)) buffers_.emplace_back(field);
}

void Collector::add_datum(size_t column, NullableDatum datum) {
  if (!append_datum(columns_[column].mapping, datum, buffers_[column])) on_misfit(column, datum.value);
}

void Collector::end_rows(uint32_t count) {
  MemoryContextReset(row_memory_);
  rows_ += count;
  batch_rows_ += count;
  size_t bytes = 0;
  for (const ArrayBuffer& buffer : buffers_) bytes += buffer.size_in_bytes();
  if (batch_rows_ >= kBatchRows || bytes >= batch_bytes()) flush();
}

void Collector::flush() {
  if (batch_rows_ == 0) return;
  take_batch(buffers_);
  for (ArrayBuffer& buffer : buffers_) buffer.clear();
  batch_rows_ = 0;
}

}  // namespace colonnade::interchange
