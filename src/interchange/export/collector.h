// Gathers the rows of an export into batches. The methods are server-style.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "interchange/data/array_buffer.h"
#include "interchange/export/type_mapping.h"

namespace colonnade::interchange {

struct ExportColumn {
  Form_pg_attribute attribute;
  const char* name;  // No other column has it.
  TypeMapping mapping;
  bool nullable = true;
};

// Ordinary C++.
std::vector<Field> fields_for(std::span<const ExportColumn> columns);

class Collector {
 public:
  std::span<const ExportColumn> columns() const { return columns_; }
  uint64_t rows() const { return rows_; }

  // A source appends some rows to each column, by add_datum() or straight to buffer(), then calls end_rows().
  // What it allocates in row_memory() lasts until then.
  void add_datum(size_t column, NullableDatum datum);
  ArrayBuffer& buffer(size_t column) { return buffers_[column]; }
  MemoryContext row_memory() const { return row_memory_; }
  void end_rows(uint32_t count);

  // Hands over the rows that are left.
  void flush();

 protected:
  // Ordinary C++.
  explicit Collector(std::span<const ExportColumn> columns);
  ~Collector() = default;

  // Counting the rows that have not been ended.
  uint64_t rows_in(size_t column) const { return rows_ - batch_rows_ + buffers_[column].length(); }

  // It may exchange the buffers for others of their types.
  virtual void take_batch(std::vector<ArrayBuffer>& batch) = 0;
  // A value has no place in the column's mapping. If this returns, the batches are unusable.
  virtual void on_misfit(size_t column, Datum value) = 0;

 private:
  std::span<const ExportColumn> columns_;
  std::vector<ArrayBuffer> buffers_;
  MemoryContext row_memory_;
  uint64_t rows_ = 0;
  uint32_t batch_rows_ = 0;
};

}  // namespace colonnade::interchange
