// A lock that has ended, or a change that was rolled back, leaves state items that say no more than their row group.
// A large change that went around them would take its rows one at a time, and cut the items to pieces.
#pragma once

#include "mvcc/row_lookup.h"

namespace colonnade::mvcc {

// Removes a few such items, from that of the lookup's row on. The leaf is locked exclusively. If there were any, it is
// unlocked and the result is true. The lookup stays on its row.
bool drop_idle_states(RowLookup& lookup, CommandId command);

}  // namespace colonnade::mvcc
