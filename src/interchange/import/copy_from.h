// COPY FROM in our formats.
//
// The server's own CopyFrom() does the inserting, so an import has COPY's constraints, triggers, indexes and routing.
// We replace only its format routine, which is asked for one row after another. Where nothing needs rows, the routine
// hands whole columns to storage instead, and never returns one.
#pragma once

#include <cstdint>

#include "interchange/statement/copy_options.h"

namespace colonnade::interchange {

// Returns the number of rows. Server-style.
uint64_t copy_from(ParseState* parser, const CopyStmt* statement, const CopyOptions& options);

}  // namespace colonnade::interchange
