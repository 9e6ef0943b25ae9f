#pragma once

#include "interchange/convert/source_column.h"
#include "pg/boundary.h"
#include "vector/datums.h"

namespace colonnade::interchange {

// Turns a file's arrays into vectors of a column's type: at once if it can, and otherwise value by value. Ordinary C++.
class VectorMaker {
 public:
  // The current memory context must last as long as this object.
  explicit VectorMaker(std::string input_name) { context_.set_name(std::move(input_name)); }

  // A null field gives NULLs. The field must last.
  SourceColumn bind(const Field* field, int index, const FormData_pg_attribute& attribute);
  // Runs server-style work, whose errors name the file.
  template <class Work>
  void in_context(Work work) {
    pg_call([&] {
      MemoryContext outer = MemoryContextSwitchTo(memory_);
      context_.run(work);
      MemoryContextSwitchTo(outer);
    });
  }

  // The array's rows `first + rows[i]`. For errors, they are the file's rows `first_in_file + numbers[i]`.
  Vector convert_each(const SourceColumn& column, const FormData_pg_attribute& attribute, int64_t first, Rows rows,
                      int64_t first_in_file, Rows numbers, Arena& arena);
  // One row, from a value in its plain encoding, in which a decimal is big-endian.
  Vector constant(const Field& field, std::optional<std::string_view> value, const FormData_pg_attribute& attribute,
                  Arena& arena);

 private:
  MemoryContext memory_ = CurrentMemoryContext;
  FileContext context_;
  ScratchContext scratch_;
};

}  // namespace colonnade::interchange
