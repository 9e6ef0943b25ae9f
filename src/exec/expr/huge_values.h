// Arithmetic that fails only for values at the far ends of their type's range.
#pragma once

#include "exec/expr/nodes.h"
#include "vector/vector.h"

namespace colonnade::exec {

// Server-style.
bool fails_only_for_huge_values(Oid function, List* args);

// False if no such function can fail for these values of an argument.
bool may_be_huge(const Vector& values, Oid type);

}  // namespace colonnade::exec
