// Whether it matters for which rows, and in which order, an expression is evaluated. All of it is server-style.
#pragma once

#include <algorithm>

#include "exec/expr/nodes.h"

extern "C" {
#include "nodes/plannodes.h"
}

namespace colonnade::exec {

// Each includes those before it.
enum class Hazard : uint8_t {
  kNone,
  kHugeValues,  // Raises an error only at the far end of the range of numeric, of float8 or of time.
  kErrors,
  kEffects,  // Volatile.
};

inline bool can_fail(Hazard hazard) { return hazard != Hazard::kNone; }

// Of one node of an expression, whatever its operands and its subquery do.
Hazard own_hazard(Node* node);

// Of an expression or a list of them, planned or not. `subplans` are those of the statement.
Hazard hazard_of(void* expressions, const List* subplans);
inline bool has_effects(void* expressions, const List* subplans) {
  return hazard_of(expressions, subplans) == Hazard::kEffects;
}

// The children that are neither a plan's left nor its right tree.
List* listed_children(const Plan& plan);

// The number of the CTE's plan, or 0 for a node that scans none.
int cte_read_by(const Plan& plan);
inline constexpr const char* kCteScanName = "ColonnadeCteScan";
// Of a plan node's own expressions.
Hazard own_hazard(const Plan& plan, const List* subplans);
// Of running a plan, with all that is below it.
Hazard hazard_of(const Plan& plan, const List* subplans);

}  // namespace colonnade::exec
