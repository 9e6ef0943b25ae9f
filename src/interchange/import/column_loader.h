// Loads a colonnade table a column at a time, where nothing needs to see rows. The methods are server-style.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "access/column_insert.h"
#include "interchange/import/table_values.h"

namespace colonnade::interchange {

class ColumnLoader {
 public:
  // False if an index, a constraint, a trigger or a generated column needs rows.
  static bool suits(Relation table);

  // The constructor is ordinary C++.
  ColumnLoader(Relation table, TableValues& values);

  // Inserts the file's slice. False, with nothing inserted, if a row is wide enough for TOAST or breaks NOT NULL.
  bool load_slice(CommandId command, bool frozen);

 private:
  // Empty if the values are too large.
  std::optional<Vector> read_column(int index);

  Relation table_;
  TableValues& values_;
  std::vector<Vector> columns_;
  Arena arena_;
  MemoryContext value_memory_;
};

}  // namespace colonnade::interchange
