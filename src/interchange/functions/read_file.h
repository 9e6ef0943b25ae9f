// read_parquet(path) and read_arrow(path). Server-style.
#pragma once

#include <cstdint>

#include "interchange/import/file_cursor.h"

namespace colonnade::interchange {

// The rows of the files, in the columns of the caller's definition list. It lives in the current memory context.
class FileRows {
 public:
  FileRows(Format format, const DataSet& files, TupleDesc columns, List* unused_attnums);

  // Stores the next row in a virtual slot, allocating in the current context. False at the end.
  bool next(TupleTableSlot* slot);

 private:
  FileCursor* cursor_;
  int64_t row_ = 0;
};

// The functions themselves, which read everything before they return. Most queries get a file scan instead.
Datum read_file(FunctionCallInfo fcinfo, Format format);

}  // namespace colonnade::interchange
