#pragma once

#include "pg/server.h"

extern "C" {
#include "catalog/pg_am_d.h"
#include "commands/defrem.h"
}

namespace colonnade::pg {

inline constexpr const char* kCompactMethodName = "colonnade_index";

// Server-style.
inline bool is_compact_method(Oid method) {
  return method >= FirstNormalObjectId && method == get_index_am_oid(kCompactMethodName, true);
}

}  // namespace colonnade::pg
