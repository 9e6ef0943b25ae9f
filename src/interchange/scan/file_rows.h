#pragma once

#include "interchange/scan/file_source.h"

namespace colonnade::interchange {

// The same rows one by one, for PostgreSQL's own nodes. Ordinary C++.
class FileRows {
 public:
  FileRows(const ScanTarget& target, ScanColumns columns);

  FileSource& source() { return source_; }
  // Stores a row of one of the source's batches in a virtual slot. Its values last until the next call.
  void fill(Batch& batch, uint32_t row, TupleTableSlot* slot);
  // False at the end.
  bool next(TupleTableSlot* slot);
  void end();

 private:
  FileSource source_;
  std::vector<ValueType> types_;
  Batch* batch_ = nullptr;
  Rows visible_;
  Selection selection_;
  bool is_at_end_ = false;
  uint32_t next_row_ = 0;
  Arena arena_;
};

}  // namespace colonnade::interchange
