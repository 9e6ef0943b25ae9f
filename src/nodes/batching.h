// postgres_fdw holds inserted rows back to send them in batches. A volatile function that the same statement calls
// would miss them, so such a statement sends each row at once. Server-style.
#pragma once

#include "nodes/wrapper.h"

namespace colonnade::nodes {

void limit_batching(FdwRoutine& routine);

}  // namespace colonnade::nodes
