// Loads a colonnade table a column at a time, where nothing needs to see rows. The methods are server-style.
#pragma once

#include <cstdint>
#include <vector>

#include "exec/write/destination.h"
#include "interchange/import/table_values.h"
#include "pg/memory.h"
#include "vector/datums.h"

namespace colonnade::interchange {

class ColumnLoader {
 public:
  // The constructor is ordinary C++.
  ColumnLoader(Relation table, TableValues& values, const exec::WriteOptions& options);

  // Begins with the file's next slice. A value that can't be converted is reported here, and so ahead of the slice's
  // duplicate keys and failed checks.
  void start_slice();
  // Goes on at one of its rows, and returns the first that it leaves to PostgreSQL, or their number.
  uint32_t insert_from(uint32_t first, const exec::Destination::Watcher& watcher) {
    return destination_.insert_from(first, watcher);
  }
  // Of any row of the slice. A default that has been computed is not computed again.
  NullableDatum value(int attribute, uint32_t row);
  void close() { destination_.close(); }

 private:
  // A column whose values must be made one by one.
  struct Converted {
    int index;
    bool is_constant;
    VectorBuilder values;
  };

  bool take_arrays(uint32_t rows);
  uint32_t convert(uint32_t rows);

  Relation table_;
  TableValues& values_;
  exec::Destination destination_;
  std::vector<ValueType> types_;
  std::vector<Vector> columns_;
  uint32_t rows_ = 0;  // That the columns have.
  pg::Array<Converted> converted_;
  Arena arena_;
  MemoryContext value_memory_;
};

}  // namespace colonnade::interchange
