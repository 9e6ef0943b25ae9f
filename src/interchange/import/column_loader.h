// Loads a colonnade table a column at a time, where nothing needs to see rows. The methods are server-style.
#pragma once

#include <cstdint>
#include <vector>

#include "access/column_insert.h"
#include "interchange/import/table_values.h"
#include "pg/memory.h"
#include "vector/datums.h"

namespace colonnade::interchange {

class ColumnLoader {
 public:
  // The constructor is ordinary C++.
  ColumnLoader(Relation table, TableValues& values);

  // Inserts the first rows of the file's slice, and returns how many. It stops before a row that is wide enough for
  // TOAST or breaks NOT NULL, or earlier. An error is the one that loading by row would meet first.
  uint32_t load_slice(CommandId command, bool frozen);

 private:
  // A column whose values must be made one by one.
  struct Converted {
    int index;
    bool is_constant;
    bool draws;  // From a sequence.
    VectorBuilder values;
  };

  bool take_arrays(uint32_t rows, size_t& room_in_row);
  uint32_t convert(uint32_t rows, size_t room_in_row);

  Relation table_;
  TableValues& values_;
  std::vector<Vector> columns_;
  pg::Array<Converted> converted_;
  Arena arena_;
  MemoryContext value_memory_;
};

}  // namespace colonnade::interchange
