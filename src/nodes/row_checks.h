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

}  // namespace colonnade::nodes
