// Tests of the leaves of documents, which need no decoding either.
#pragma once

#include "exec/expr/expression.h"
#include "exec/scan/column_test.h"

namespace colonnade::exec {

// The column whose documents an expression takes its values from, if it is one that test_at_path() knows.
std::optional<int> documents_behind(const Expression* expression);
// Applies a test of that expression's values to the leaf that has them, wherever one does.
std::unique_ptr<ColumnTest> test_at_path(const Expression& expression, std::unique_ptr<ColumnTest> test,
                                         bool is_of_nulls);
// For a key that must be there, or values that must be contained. Null for any other condition.
std::unique_ptr<ColumnTest> test_of_documents(const Expression* condition);

}  // namespace colonnade::exec
