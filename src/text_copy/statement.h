#pragma once

#include <cstdint>
#include <optional>

#include "pg/server.h"

extern "C" {
#include "parser/parse_node.h"
}

namespace colonnade::text_copy {

// Runs a COPY FROM that may go by vectors, and returns its rows. Empty for any other, and for one that PostgreSQL will
// refuse. Server-style.
std::optional<uint64_t> try_copy(ParseState* parser, const CopyStmt* statement);

}  // namespace colonnade::text_copy
