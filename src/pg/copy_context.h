#pragma once

#include "pg/server.h"

extern "C" {
#include "commands/copyfrom_internal.h"
}

namespace colonnade::pg {

// The COPY FROM that has called us, or null. It tells a table or an index nothing, but is the context of their errors.
inline const CopyFromStateData* running_copy() {
  const bool is_copy = error_context_stack != nullptr && error_context_stack->callback == CopyFromErrorCallback;
  return is_copy ? static_cast<const CopyFromStateData*>(error_context_stack->arg) : nullptr;
}

}  // namespace colonnade::pg
