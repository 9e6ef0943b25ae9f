// Row-level security, constraints and partition bounds, none of which the executor checks for a row that goes to a
// foreign table. Server-style.
#pragma once

#include <span>

#include "pg/server.h"

extern "C" {
#include "nodes/execnodes.h"
}

namespace colonnade::nodes {

void check_new_rows(EState* estate, ResultRelInfo* target, std::span<TupleTableSlot*> rows);
void check_updated_row(EState* estate, ResultRelInfo* target, TupleTableSlot* row);

// The node describes a row that breaks a constraint to its account, which may read more than the user. While this is on
// error_context_stack, such a description is left out unless the user may read the whole partition.
ErrorContextCallback guard_for_row_details(EState* estate, const ResultRelInfo* target);

}  // namespace colonnade::nodes
