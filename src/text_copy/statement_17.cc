// PostgreSQL 17 has no way to share the reading of a text format.
#include "text_copy/statement.h"

namespace colonnade::text_copy {

std::optional<uint64_t> try_copy(ParseState* /*parser*/, const CopyStmt* /*statement*/) { return std::nullopt; }

}  // namespace colonnade::text_copy
