// Walks the rows of a data set, or of the client's input, as values of a table's columns.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "interchange/convert/source_column.h"
#include "interchange/dataset/data_set.h"

namespace colonnade::interchange {

// The columns to fill. Each file is matched with them on its own, so files may differ in their order and types.
struct Target {
  TupleDesc descriptor;
  List* attnums;
  MatchRule rule;
};

// Tells the client to begin. Ordinary C++.
OpenFile open_client_file(Format format, int columns);

// The methods are server-style. The destructor frees only memory and file descriptors.
class FileCursor {
 public:
  // Without files, it reads from the client, whose input may be `begun`. Its state lives under the current memory
  // context.
  FileCursor(Format format, const DataSet* files, const Target& target, OpenFile* begun);

  // Moves on to the next rows, at most `max_rows` of them. False at the end.
  bool next_slice(int64_t max_rows);
  int64_t slice_start() const { return slice_start_; }  // In the arrays of column().
  int64_t slice_rows() const { return slice_rows_; }

  // Both take the attribute's zero-based index. An error names the column, row and value.
  const SourceColumn& column(int attribute) const { return columns_[attribute]; }
  NullableDatum value(int attribute, int64_t row_in_slice);

  bool has_one_input() const { return input_count() == 1; }
  uint64_t bytes_read() const;

 private:
  size_t input_count() const { return files_ != nullptr ? files_->files().size() : 1; }
  bool next_batch();
  bool open_next_input();
  void open_input(size_t index);
  void close_input();
  void look_for_listed_columns();
  void bind_columns();

  Format format_;
  Target target_;
  const DataSet* files_;
  OpenFile* begun_;
  MemoryContext input_memory_;

  size_t inputs_opened_ = 0;
  uint64_t earlier_bytes_ = 0;
  OpenFile open_;
  std::unique_ptr<Reader> flat_;  // Reads the rows in its stead, where it can.
  std::vector<SourceColumn> columns_;

  int64_t earlier_rows_ = 0;  // Of this input, before the batch.
  int64_t batch_rows_ = 0;
  int64_t slice_start_ = 0;
  int64_t slice_rows_ = 0;

  FileContext context_;
};

}  // namespace colonnade::interchange
