// What an import puts in each column: the file's value, or else the column's default. Server-style.
#pragma once

#include "interchange/import/file_cursor.h"

namespace colonnade::interchange {

class TableValues {
 public:
  TableValues(Relation table, FileCursor& file);

  FileCursor& file() const { return file_; }
  // Whether a default that this import may need could depend on the rows inserted so far.
  bool needs_volatile_default() const;
  // How many of them may draw from a sequence. Several must do so row by row, since it may be the same one.
  int sequences_needed() const;

  // Whether an attribute takes a volatile default in the file's slice.
  bool is_volatile(int attribute) const;
  // Of the attribute with this zero-based index, in a row of the file's slice. Allocates in the current context.
  NullableDatum value(int attribute, int64_t row_in_slice);

 private:
  struct Default {
    Expr* expression;
    ExprState* state;  // Made on first use, since that needs the privilege to execute its functions.
  };

  // How many of the defaults that this import may need pass the test.
  int count_defaults(bool (*test)(Node*)) const;

  Relation table_;
  FileCursor& file_;
  Default* defaults_;
  ExprContext* context_;
};

}  // namespace colonnade::interchange
