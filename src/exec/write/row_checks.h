#pragma once

#include <vector>

#include "exec/expr/compiler.h"

extern "C" {
#include "utils/relcache.h"
}

namespace colonnade::exec {

// Tells whether rows can be stored in a table as they are: they meet its constraints, and none needs toasting. It
// raises no error for a row, and says no when it can't be sure without that risk.
class RowChecks {
 public:
  // Whether it knows all that the table asks of a row. Server-style.
  static bool cover(Relation table);

  // With `of_partition`, they must also belong in this partition.
  RowChecks(Relation table, bool of_partition, EState& executor);

  bool has_expressions() const { return !conditions_.empty(); }
  // There is a vector for each attribute. If it has expressions, there are at most kBatchRows rows.
  bool hold_for(std::span<const Vector> columns, uint32_t rows, Arena& arena);

 private:
  bool are_storable(std::span<const Vector> columns, Arena& arena) const;

  TupleDesc descriptor_;
  size_t room_in_row_;
  Compiler compiler_;
  std::vector<Expression*> conditions_;
  std::vector<int> used_columns_;
  ReadyBatch batch_;
};

}  // namespace colonnade::exec
