#pragma once

#include "exec/expr/nodes.h"

namespace colonnade::exec {

// The expression in other words, which have vector forms: LIKE for a simple regular expression, and || with COALESCE
// for concat(). Null for any other. Server-style.
Expr* with_vector_form(Expr* node);

}  // namespace colonnade::exec
