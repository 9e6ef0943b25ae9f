// Finds the conditions that a ColumnTest can stand in for.
#pragma once

#include <memory>

#include "exec/expr/compiler.h"
#include "exec/node/operator.h"
#include "exec/scan/column_test.h"

namespace colonnade::exec {

// Both give null if there is none. `compiler` has compiled the condition. An operand that can fail is used once a row
// has needed it, or at once if `eager`.
std::unique_ptr<ColumnTest> test_for_condition(Expr* condition, const Compiler& compiler, bool eager);
std::unique_ptr<ColumnTest> test_for_runtime_filter(int column, const RuntimeFilter& filter);

}  // namespace colonnade::exec
