// The system columns of the row that a BEFORE trigger returns, such as OLD, for a policy or the next trigger.
//
// The executor gives heap's slot the whole tuple, and any other slot only its values. So the trigger's function is
// called through one that tells the slot the rest. Server-style.
#pragma once

#include "pg/server.h"

extern "C" {
#include "nodes/execnodes.h"
}

namespace colonnade::access {

// For a plan that has just been started, and that writes rows.
void watch_trigger_results(const EState& executor);
// For a slot that is asked for its tuple, perhaps for a trigger. Its table may have been opened for this very row.
void prepare_triggers(const TupleTableSlot& slot);

}  // namespace colonnade::access
