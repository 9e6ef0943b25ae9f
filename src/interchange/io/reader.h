// Reads Parquet and Arrow a batch at a time, on the calling thread alone. Ordinary C++.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "interchange/data/array.h"
#include "interchange/data/field.h"
#include "interchange/io/channel.h"
#include "interchange_loader/format.h"

namespace colonnade::interchange {

using interchange_loader::Format;

struct FileBatch {
  int64_t rows = 0;
  std::vector<Array> columns;  // One for each field. Only the selected ones hold values.
};

class Reader {
 public:
  virtual ~Reader() = default;

  const std::vector<Field>& fields() const { return fields_; }
  // Without reading the rows. Only for a file on the server.
  virtual double estimated_rows() = 0;

  // Names the fields to read, in ascending order. None of them has a `problem`. Called once, before next().
  virtual void select(const std::vector<int>& fields) = 0;
  // For Parquet: next() then gives the rows of just this row group.
  virtual void start_group(int /*group*/) {}
  // Null at the end. A batch lasts until the next call, and may be empty.
  virtual const FileBatch* next() = 0;

 protected:
  std::vector<Field> fields_;
};

// For an input that needs more than colonnade.file_memory_limit.
Error over_memory_limit(const Input& input);

// Goes by the first bytes. Throws if they are of neither format.
Format detect_format(Input& input);

// Throws unless the first bytes are those of the format.
void check_format(Input& input, Format format);

// This loads the second library. `input` must outlive the reader.
std::unique_ptr<Reader> open_reader(Input& input, Format format);

}  // namespace colonnade::interchange
