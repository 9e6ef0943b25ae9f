#pragma once

#include <vector>

#include "pg/memory.h"
#include "pg/version/copy_routine.h"
#include "text_copy/field_parsers.h"
#include "vector/datums.h"

namespace colonnade::text_copy {

// Makes the table's columns from the fields of lines, and from its defaults. What no parser of ours reads goes to the
// type's input function, row by row. The methods are server-style.
class LineConverter {
 public:
  // It takes the defaults over from PostgreSQL, which would compute them again for a row that is handed back.
  explicit LineConverter(CopyFromState state);

  // Returns for how many of the lines it has made the columns. It stops before one with a bad value.
  uint32_t convert(const Lines& lines, ExprContext* context, Arena& arena);
  uint32_t row_in_work() const { return row_; }
  std::span<const Vector> columns() const { return columns_; }
  bool draws_from_sequence() const;

  void fill_row(uint32_t row, Datum* values, bool* nulls, Arena& arena) const;
  // For a row that PostgreSQL has read.
  void add_defaults(ExprContext* context, Datum* values, bool* nulls) const;

 private:
  struct RowWise {
    int attribute;
    const Fields* fields;  // Null for a default.
    VectorBuilder values;
  };

  bool append_value(RowWise& column, uint32_t row, ExprContext* context) const;

  CopyFromState state_;
  TupleDesc descriptor_;
  std::span<const int> defaults_;
  std::vector<ValueType> types_;
  std::vector<Vector> columns_;
  std::vector<Vector> unlisted_;  // One row: a constant default, or NULL. Empty for another column.
  pg::Array<RowWise> row_wise_;
  uint32_t row_ = 0;
  Arena constants_;
};

}  // namespace colonnade::text_copy
