#pragma once

#include "pg/server.h"

extern "C" {
#include "catalog/pg_am_d.h"
#include "commands/defrem.h"
}

namespace colonnade::pg {

inline constexpr const char* kCompactMethodName = "colonnade_index";

// These two are server-style.
inline bool is_compact_method(Oid method) {
  return method >= FirstNormalObjectId && method == get_index_am_oid(kCompactMethodName, true);
}
// It has a B-tree's strategies, and takes lists and tests for NULL.
inline bool searches_like_btree(Oid method) { return method == BTREE_AM_OID || is_compact_method(method); }

}  // namespace colonnade::pg
