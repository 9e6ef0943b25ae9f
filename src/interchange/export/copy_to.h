// COPY TO in our formats.
#pragma once

#include <cstdint>

#include "interchange/statement/copy_options.h"

namespace colonnade::interchange {

// Returns the number of rows. `query` holds the statement's query, if it has one. Server-style.
uint64_t copy_to(ParseState* parser, const CopyStmt* statement, RawStmt query, const CopyOptions& options);

}  // namespace colonnade::interchange
