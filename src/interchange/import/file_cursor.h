// Walks the rows of a data set, or of the client's input, as values of a table's columns.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "interchange/convert/column_match.h"
#include "interchange/convert/converter.h"
#include "interchange/dataset/data_set.h"

namespace colonnade::interchange {

// The columns to fill. Each file is matched with them on its own, so files may differ in their order and types.
struct Target {
  TupleDesc descriptor;
  List* attnums;
  MatchRule rule;
  List* unused_attnums = NIL;  // These must match too, but are not read.
};

// The methods are server-style. The destructor frees only memory and file descriptors.
class FileCursor {
 public:
  // The part of the file that feeds one attribute.
  struct Column {
    const Field* field = nullptr;  // Null if the file has none for it.
    const Array* array = nullptr;
    const Converter* converter = nullptr;  // A listed column has one even without a field, for its domain's sake.
    int index = kNoField;
    bool may_round = false;
  };

  // Without files, it reads from the client. Its state lives under the current memory context.
  FileCursor(Format format, const DataSet* files, const Target& target);

  // Moves on to the next rows, at most `max_rows` of them. False at the end.
  bool next_slice(int64_t max_rows);
  int64_t slice_start() const { return slice_start_; }  // In the arrays of column().
  int64_t slice_rows() const { return slice_rows_; }

  // Both take the attribute's zero-based index. An error names the column, row and value.
  const Column& column(int attribute) const { return columns_[attribute]; }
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
  static void add_error_context(void* cursor) noexcept;

  Format format_;
  Target target_;
  const DataSet* files_;
  MemoryContext input_memory_;

  size_t inputs_opened_ = 0;
  uint64_t earlier_bytes_ = 0;
  OpenFile open_;
  std::vector<Column> columns_;

  int64_t earlier_rows_ = 0;  // Of this input, before the batch.
  int64_t batch_rows_ = 0;
  int64_t slice_start_ = 0;
  int64_t slice_rows_ = 0;

  // An exception leaves this on the error context stack, so it cannot be a local variable.
  ErrorContextCallback error_context_{.callback = add_error_context, .arg = this};
  int current_attribute_ = -1;
  int64_t current_row_ = 0;
};

}  // namespace colonnade::interchange
