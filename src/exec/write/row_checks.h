#pragma once

#include <vector>

#include "exec/expr/compiler.h"

extern "C" {
#include "utils/relcache.h"
}

namespace colonnade::exec {

// Tells which rows can't be stored in a table as they are, since they break a constraint or need toasting. It raises no
// error for a row, and counts them all as unfit when it can't be sure without that risk.
class RowChecks {
 public:
  // Whether it knows all that the table asks of a row. Server-style.
  static bool cover(Relation table);

  // With `of_partition`, they must also belong in this partition.
  RowChecks(Relation table, bool of_partition, EState& executor);

  bool has_expressions() const { return !conditions_.empty(); }
  // A flag for each row, or null if all are fit. There is a vector for each attribute. If it has expressions, there
  // are at most kBatchRows rows.
  const uint8_t* find_unfit(std::span<const Vector> columns, uint32_t rows, Arena& arena);

 private:
  const uint8_t* find_too_long(std::span<const Vector> columns, uint32_t rows, Arena& arena) const;
  const uint8_t* find_failures(std::span<const Vector> columns, uint32_t rows, Arena& arena);

  TupleDesc descriptor_;
  size_t room_in_row_;
  Compiler compiler_;
  std::vector<Expression*> conditions_;
  std::vector<int> used_columns_;
  ReadyBatch batch_;
};

}  // namespace colonnade::exec
