// The two ways in which people keep a division from failing: NULLIF(divisor, 0), and a CASE that tests the divisor.
// These expressions are not planned yet. Server-style.
#pragma once

#include "exec/expr/nodes.h"

namespace colonnade::planner {

// Whether it is a division of numerics by something that is not 0, given some expressions that are not.
bool has_guarded_divisor(Node* node, const List* nonzero);

// What is not 0 if a branch's condition is true, or else if it is not. Null if nothing is known.
Expr* nonzero_if(bool is_true, const CaseExpr& choice, const CaseWhen& branch);

}  // namespace colonnade::planner
