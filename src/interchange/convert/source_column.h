#pragma once

#include <string>
#include <utility>

#include "interchange/convert/column_match.h"
#include "interchange/convert/converter.h"

namespace colonnade::interchange {

// The part of a file that feeds one attribute.
struct SourceColumn {
  const Field* field = nullptr;  // Null if the file has none for it.
  const Array* array = nullptr;
  const Converter* converter = nullptr;  // A listed column has one even without a field, for its domain's sake.
  int index = kNoField;
  bool may_round = false;

  // Server-style. The converter lives in the current context.
  static SourceColumn bind(const Field* field, int index, const FormData_pg_attribute& attribute);
};

// Makes errors name the file, and the column, row and value. An exception leaves it on the stack of error contexts, so
// it cannot be a local variable. Its methods are server-style.
class FileContext {
 public:
  void set_name(std::string input_name) { input_name_ = std::move(input_name); }

  template <class Work>
  void run(Work work) {
    column_ = nullptr;
    callback_.previous = std::exchange(error_context_stack, &callback_);
    work();
    error_context_stack = callback_.previous;
  }
  // `row` is in the column's array, and `row_in_file` counts from 0 too.
  NullableDatum convert(const SourceColumn& column, const char* name, int64_t row, int64_t row_in_file);

 private:
  static void describe_place(void* context) noexcept;

  ErrorContextCallback callback_{.callback = describe_place, .arg = this};
  std::string input_name_;
  const SourceColumn* column_ = nullptr;
  const char* column_name_ = nullptr;
  int64_t row_ = 0;
  int64_t row_in_file_ = 0;
};

}  // namespace colonnade::interchange
